"""What surrounds a table's cells: empty rows and columns, and remarks below."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import BoolVector
from engine.core.report import counted
from service.reading.cells import marked, trimmed
from service.reading.compact import decoded, each_cell, levels_of
from service.reading.grid import Grid, heading
from service.reading.options import ReadOptions
from service.reading.refusals import no_rows
from service.reading.rows import is_footnote
from service.reading.spellings import kind_of
from service.reading.text_bytes import is_visible_ascii

_LONGEST_FOOTER = 30


def trim_margins(grid: Grid, options: ReadOptions) -> None:
    _drop_empty_columns(grid)
    beyond_first = np.zeros(len(grid.columns[0]), dtype=np.bool_)
    for column in grid.columns[:0:-1]:
        beyond_first |= _filled(column)
        if beyond_first.all():
            return
    kept = beyond_first | _filled(grid.columns[0])
    if not kept.any():
        raise no_rows()
    if options.footer == "drop" and (footer := _footer(grid, kept, beyond_first)):
        kept[footer] = False
        grid.columns[0] = decoded(grid.columns[0])  # or the remarks would stay among its levels
        grid.notes.append(f"Left out the remarks from {grid.place(footer[0])} on.")
    end = len(kept) - int(kept[::-1].argmax())
    if len(grid.columns) == 1:
        kept[:end] = True  # in a single column, an empty line is a missing value
    elif _has_empty_diagonal(grid, kept):
        kept[:] = True
    if empty := int((~kept[:end]).sum()):
        grid.notes.append(f"Left out {counted(empty, 'empty row')}.")
    if not kept.all():
        place, positions, mask = grid.place, np.flatnonzero(kept), pa.array(kept)
        grid.place = lambda index: place(int(positions[index]))
        for position, column in enumerate(grid.columns):
            grid.columns[position] = column.filter(mask) if empty else column[:end]


def _filled(column: pa.ChunkedArray) -> BoolVector:
    if is_visible_ascii(levels := levels_of(column)) and pc.min(pc.binary_length(levels)).as_py():
        return marked(column.is_valid()) if column.null_count else np.ones(len(column), np.bool_)
    return marked(each_cell(column, lambda text: pc.binary_length(trimmed(text)).cast(pa.bool_())))


def _drop_empty_columns(grid: Grid) -> None:
    wanted = [
        position
        for position, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True))
        if heading(name) or _filled(column).any()
    ]
    if not wanted:
        raise no_rows()
    grid.names = [grid.names[position] for position in wanted]
    grid.columns[:] = [grid.columns[position] for position in wanted]


def _has_empty_diagonal(grid: Grid, kept: BoolVector) -> bool:
    """One row of such a triangle is empty if it has no label, and still counts."""
    if not len(kept) == len(grid.columns) == kept.sum() + 1 > 2:
        return False
    counts = [int(_filled(column).sum()) for column in grid.columns]
    if kept[[0, -1]].all() or kind_of(grid.columns[0][1].as_py() or "") == "word":
        return False  # a gap between rows, or among labels
    return list(range(len(counts))) in (counts, counts[::-1])


def _footer(grid: Grid, filled: BoolVector, beyond_first: BoolVector) -> list[int]:
    first = grid.columns[0]
    start = len(filled) - int(beyond_first[::-1].argmax()) if beyond_first.any() else 1
    start = max(start, len(filled) - _LONGEST_FOOTER)
    for index, cell in enumerate(first[start:].to_pylist(), start):
        after_gap = not filled[index - 1] and len(grid.columns) > 1
        if cell and is_footnote(cell, after_gap):
            rest = list(range(index, len(filled)))
            texts = first[index:].drop_null().to_pylist()
            if after_gap or all(is_footnote(each, len(grid.columns) > 1) for each in texts):
                return rest
    return []
