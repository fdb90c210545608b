"""The one form of every error, whether it refuses a request or ends a job (RFC 9457)."""

import errno
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field

from engine.core.errors import InputError


class Cause(BaseModel, frozen=True):
    detail: str
    pointer: str | None = Field(default=None, description="A JSON pointer into the request.")
    column: str | None = None
    row: int | None = None


class Problem(BaseModel, frozen=True):
    type: str
    title: str
    status: int
    code: str = Field(description="Stable: programs should test this, not the wording.")
    detail: str = Field(description="The cause, and the remedy.")
    errors: list[Cause]

    @classmethod
    def of(cls, status: int, code: str, detail: str, errors: Sequence[Cause] = ()) -> Self:
        return cls(
            type=f"urn:partita:problem:{code}",
            title=code.replace("_", " ").capitalize(),
            status=status,
            code=code,
            detail=detail,
            errors=list(errors),
        )


def input_problem(error: InputError) -> Problem:
    pointer = error.parameter
    if pointer and not pointer.startswith("/"):
        pointer = f"/params/{pointer}"
    cause = Cause(detail=error.detail, pointer=pointer, column=error.column, row=error.row)
    return Problem.of(422, error.code, error.detail, [cause])


def storage_problem(error: Exception) -> Problem:
    """For a fault of the database or the blob store, whose own message may hold an address."""
    cause = getattr(error, "orig", error)
    if (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    ):
        detail = "The service's disk is full. Ask its operator to make room, then try again."
        return Problem.of(507, "storage_full", detail)
    store = "blob store" if isinstance(error, OSError) else "database"
    detail = f"The service could not use its {store}. Try again shortly."
    return Problem.of(503, "storage_unavailable", detail)


def internal_problem(error: Exception) -> Problem:
    detail = f"A fault in Partita ({type(error).__name__}) is to blame. The log has the details."
    return Problem.of(500, "internal_error", detail)
