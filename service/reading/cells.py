"""Columns of cells, before and after they are typed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import BoolVector
from engine.core.profile import Role
from service.reading.options import DateOrder, DecimalMark

NO_TEXT = pa.scalar(None, pa.string())
_CELLS_AT_ONCE = 20_000  # converted to or from Python in one call, which holds the GIL


@dataclass(frozen=True, eq=False, kw_only=True)
class Column:
    values: pa.ChunkedArray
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
    return marked(pc.match_substring_regex(text, pattern))


def only(cells: pa.ChunkedArray, wanted: BoolVector) -> pa.ChunkedArray:
    """With nulls in place of the other cells."""
    return pc.if_else(pa.array(wanted), cells, pa.scalar(None, cells.type))


def sample(text: pa.ChunkedArray | pa.Array, size: int = 24) -> list[str]:
    present = text.drop_null()
    if len(present) > size:
        present = present.take(np.linspace(0, len(present) - 1, size).astype(np.int64))
    return present.to_pylist()


def map_cells(
    text: pa.ChunkedArray, convert: Callable[[str], object], result: pa.DataType
) -> pa.ChunkedArray:
    """Apply a Python function to the cells that are not null, once to each repeated one."""
    chunks = []
    for start in range(0, len(text), _CELLS_AT_ONCE):
        part = text.slice(start, _CELLS_AT_ONCE).combine_chunks().dictionary_encode()
        converted = pa.array(list(map(convert, part.dictionary.to_pylist())), result)
        chunks.append(converted.take(part.indices))
    return pa.chunked_array(chunks, result)


def rewrite(text: pa.ChunkedArray, pattern: str, convert: Callable[[str], str]) -> pa.ChunkedArray:
    """Convert the cells that match. The same object comes back if none does."""
    if not (wanted := matching(text, pattern)).any():
        return text
    return pc.coalesce(map_cells(only(text, wanted), convert, pa.string()), text)
