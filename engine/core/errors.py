"""What the engine raises when the fault lies in what it was given."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class InputError(ValueError):
    """Data or parameters that cannot be analysed. `detail` names the cause and the remedy."""

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        parameter: str | None = None,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.parameter = parameter
        self.column = column
        self.row = row


def quoted(names: Iterable[object], most: int = 8) -> str:
    """List names for a message, cut short so that a wide table does not flood it."""
    shown = [f"'{name}'" for name in islice(names, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from {quoted(by_folded.values(), most=15)}."
