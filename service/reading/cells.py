"""Columns of cells, before and after they are typed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import BoolVector
from engine.core.profile import Role
from service.reading.compact import decoded, each_cell
from service.reading.options import DateOrder, DecimalMark
from service.reading.spellings import SPACES
from service.reading.text_bytes import is_visible_ascii

_CELLS_AT_ONCE = 20_000  # converted to or from Python in one call, which holds the GIL
_HASHED_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Column:
    values: pa.ChunkedArray  # may be compact
    role: Role | None = None  # if the values alone do not decide it
    strays: pa.ChunkedArray | None = None  # the text of the cells that do not fit, else null
    remarks: list[str] = field(default_factory=list)  # each completes "Column 'x': "
    decimal: DecimalMark | None = None  # what the cells prove about the file's habits
    date_order: DateOrder | None = None

    def filter(self, kept: pa.Array) -> Self:
        strays = None if self.strays is None else self.strays.filter(kept)
        return replace(self, values=self.values.filter(kept), strays=strays)


@dataclass(frozen=True)
class Doubt:
    """A cell that can be read in two ways, in a column that does not say which."""

    option: str
    index: int
    cell: str
    remedy: str
    likely: DecimalMark | None = None  # if no other column settles it
    is_sure: bool = False  # as decimals, 1,190 would be padded beside 68, and 1,015 tiny among 900s


def filled(cells: pa.ChunkedArray) -> int:
    return len(cells) - cells.null_count


def marked(mask: pa.ChunkedArray) -> BoolVector:
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy()


def matching(text: pa.ChunkedArray, pattern: str) -> BoolVector:
    return marked(each_cell(text, partial(pc.match_substring_regex, pattern=pattern)))


def trimmed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return text if is_visible_ascii(text) else pc.utf8_trim(text, SPACES)


def only(cells: pa.ChunkedArray, wanted: BoolVector) -> pa.ChunkedArray:
    """With nulls in place of the other cells."""
    return pc.if_else(pa.array(wanted), cells, pa.scalar(None, cells.type))


def parsed(text: pa.ChunkedArray, target: pa.DataType) -> pa.ChunkedArray | None:
    """As Arrow reads the cells, if it reads them all."""
    try:
        if len(text) > _CELLS_AT_ONCE:
            decoded(text[:100]).cast(target)  # a cast goes on after a failure, and each is slow
        return each_cell(text, partial(pc.cast, target_type=target))
    except pa.ArrowInvalid:
        return None


def sample(text: pa.ChunkedArray | pa.Array, size: int = 24) -> list[str]:
    present = text.drop_null() if text.null_count else text
    if len(present) <= size:
        return present.to_pylist()
    return [present[at].as_py() for at in np.linspace(0, len(present) - 1, size).astype(np.int64)]


def map_cells(
    text: pa.ChunkedArray, convert: Callable[[str], object], result: pa.DataType
) -> pa.ChunkedArray:
    """Apply a Python function to the cells that are not null, once to each repeated one."""

    def converted(levels: pa.ChunkedArray) -> pa.ChunkedArray:
        parts = (levels[at : at + _CELLS_AT_ONCE] for at in range(0, len(levels), _CELLS_AT_ONCE))
        chunks = [pa.array(list(map(convert, part.to_pylist())), result) for part in parts]
        return pa.chunked_array(chunks, result)

    parts = (text[at : at + _HASHED_AT_ONCE] for at in range(0, len(text), _HASHED_AT_ONCE))
    mapped = (decoded(each_cell(part.dictionary_encode(), converted)) for part in parts)
    return pa.chunked_array([chunk for part in mapped for chunk in part.chunks], result)


def rewrite(text: pa.ChunkedArray, pattern: str, convert: Callable[[str], str]) -> pa.ChunkedArray:
    """Convert the cells that match. The same object comes back if none does."""
    if not (wanted := matching(text, pattern)).any():
        return text
    return pc.coalesce(map_cells(only(text, wanted), convert, pa.string()), text)
