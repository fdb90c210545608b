"""What clients send to start a job."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from engine.core.batch import Each
from service.context import PRINTABLE
from service.reading import Cell

ShortText = Annotated[str, Field(max_length=200, pattern=PRINTABLE)]
# Or a column of the wrong shape would make millions of errors.
_ONE_ERROR = Field(fail_fast=True)
Cells = Annotated[list[Cell], _ONE_ERROR]


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    dataset: ShortText | None = None
    """A dataset's id, or `job:{id}/{table}` for a table of a finished job."""
    data: Annotated[dict[str, Cells], _ONE_ERROR] | None = None
    """Columns by name, in place of `dataset`."""
    label: ShortText | None = None
    """Your own name for the job."""
    webhook: str | None = Field(default=None, max_length=2000)
    """A URL to call when the job ends, on a host that the operator has listed."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.dataset is not None and self.data is not None:
            raise ValueError("Give either 'dataset' or 'data', not both")
        return self


class JobRequest(PredictRequest):
    method: str
    params: dict[str, Any] = {}
    seed: int = Field(default=0, ge=0, lt=2**53)
    """The same request with the same seed gives the same result."""
    each: Each | None = None
