"""Delimited text as a grid of cells."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from service.reading.dialect import Dialect, detect_dialect
from service.reading.encoding import open_text
from service.reading.grid import Grid, numbered
from service.reading.layout import find_layout
from service.reading.margins import trim_margins
from service.reading.options import ReadOptions
from service.reading.refusals import check_shape, no_rows, too_large
from service.reading.rows import Shape, even_rows, is_blank, is_data, triangle_of
from service.reading.spellings import kind_of
from service.settings import TableLimits

_HEAD_LINES, _HEAD_LENGTH, _FEWEST_HEAD_LINES = 100, 2**17, 12
_BLOCK = 2**18
_LONGEST_LINE = 2**23


@dataclass(frozen=True)
class _Body:
    """The lines of data, in a regular UTF-8 file."""

    path: Path
    skipped: int  # lines at the top of that file
    first_line: int  # as the user's file counts
    lines: int
    dialect: Dialect

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with open_text(self.path, "utf-8") as text:
            for _ in range(self.skipped):
                text.readline()
            yield text


def read_delimited(
    path: Path, encoding: str, options: ReadOptions, limits: TableLimits, noun: str | None = None
) -> Grid:
    """With a `noun`, the file is our own CSV, and its records are a sheet's rows or the like."""
    with open_text(path, encoding) as text, NamedTemporaryFile(prefix="partita-") as copy:
        head = list(_head(text, max(options.header or 0, options.first_line or 0)))
        if not head:
            raise no_rows()
        dialect, notes = (Dialect(), []) if noun else detect_dialect(head, options)
        records = list(dialect.records(map(dialect.regular, head)))
        check_shape(1, max(len(cells) for _, cells in records), limits)
        counted = list(enumerate((cells for _, cells in records), 1)) if noun else records
        layout = find_layout(counted, options, noun or "line")
        start = next((at for at, (n, _) in enumerate(counted) if n >= layout.first_line), None)
        if start is None:
            raise no_rows()
        first_line = records[start][0]
        blocks = chain(["".join(head[first_line - 1 :])], _blocks(text))
        if encoding == "utf-8" and dialect.is_regular:
            source, skipped, lines = path, first_line - 1, _count_lines(blocks, dialect, None)
        else:
            source, skipped, lines = Path(copy.name), 0, _count_lines(blocks, dialect, copy.file)
            copy.flush()
        body = _Body(source, skipped, first_line, lines, dialect)
        top = [cells for _, cells in records[start:] if is_data(cells)]
        names, shape = _shape(layout.headings, top, body, options)
        check_shape(body.lines, shape.width, limits)
        columns, line_numbers, left_out = _columns(body, shape)

    if not noun and len(line_numbers) + len(left_out) < body.lines:
        notes.append("Some quoted cells span several lines; set quote=none if they should not.")
    if noun:
        first = counted[start][0] - (noun == "record")  # JSON has no record for the header
        line_numbers = range(first, first + len(columns[0]))
    notes += layout.notes
    if layout.headings and names == ["", *layout.headings]:
        notes.append("The header is one name short, so the first column was taken as row names.")
    if shape.triangle:
        notes.append(f"The rows were read as the {shape.triangle} triangle of a matrix.")
    if left_out:
        notes.append(f"Left out the remarks in {numbered('line', left_out)}.")
    grid = Grid(
        names=names,
        columns=columns,
        place=lambda index: f"{noun or 'line'} {line_numbers[index]}",
        notes=notes,
    )
    if dialect.separator == ";" or noun == "row":  # a sheet's own numbers never look like 1.234
        grid.doubt_points = "always"
    elif dialect.separator in "\t|":
        grid.doubt_points = "among whole numbers"
    trim_margins(grid, options)
    return grid


def _line(text: TextIO) -> str:
    if len(line := text.readline(_LONGEST_LINE)) == _LONGEST_LINE:
        raise too_large(f"A line is longer than {_LONGEST_LINE:,} characters.")
    return line


def _head(text: TextIO, skipped: int) -> Iterator[str]:
    length = 0
    for count in range(-skipped, _HEAD_LINES):
        if (count >= _FEWEST_HEAD_LINES and length > _HEAD_LENGTH) or not (line := _line(text)):
            return
        length += len(line)
        yield line


def _blocks(text: TextIO) -> Iterator[str]:
    while block := text.read(_BLOCK):
        yield block + _line(text)


def _count_lines(blocks: Iterable[str], dialect: Dialect, copy: IO[bytes] | None) -> int:
    lines = 0
    for block in filter(None, blocks):
        content = dialect.regular(block if block[-1] == "\n" else block + "\n").encode()
        lines += int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
        if copy:
            copy.write(content)
    return lines


def _shape(
    headings: list[str] | None, top: list[list[str]], body: _Body, options: ReadOptions
) -> tuple[list[str], Shape]:
    """The columns' headings, empty where there is none, and how the rows fill the columns."""
    lengths = list(map(len, top)) or [len(headings or [""])]
    triangle = None if options.short_rows else triangle_of(lengths)
    if triangle:
        with body.open() as source:
            rows = (cells for _, cells in body.dialect.records(source))
            whole = [len(cells) for cells in rows if is_data(cells)]
        triangle = triangle_of(whole) if min(whole) <= 2 else None
        lengths = whole if triangle else lengths
    pad = options.short_rows == "pad"
    width = max(lengths) if triangle or pad else Counter(lengths).most_common(1)[0][0]
    labels = [cells[0].strip() for cells in top]
    worded = bool(top) and kind_of(labels[0]) == "word"

    names = list(headings or [""] * width)
    if headings and top:
        if len(names) == width - 1 and len(names) not in lengths[: len(lengths) * (not triangle)]:
            if all(is_blank(cells[len(names) :]) for cells in top) and not triangle:
                names.append("")
            elif len(set(labels)) == len(labels):
                names.insert(0, "")  # as R writes a header above row names
        elif triangle and worded and names[0].strip() == labels[0]:
            names.insert(0, "")
        while len(names) > width and is_blank(names[-1:]):
            names.pop()
    labelled = worded or (bool(headings) and not names[0].strip())
    return names, Shape(width=len(names), triangle=triangle, labelled=labelled, pad=pad)


def _columns(body: _Body, shape: Shape) -> tuple[list[pa.ChunkedArray], Sequence[int], list[int]]:
    """The cells, each row's line, and the lines left out."""
    with suppress(pa.ArrowInvalid):
        columns = _parse(body.path, body.dialect, shape.width, skipped=body.skipped)
        if len(columns[0]) == body.lines:
            return columns, range(body.first_line, body.first_line + body.lines), []
        del columns
    # Some records are not one full line each, and Arrow cannot say which.
    lines, left_out, longest = array("q"), list[int](), 0
    with body.open() as source, NamedTemporaryFile(prefix="partita-") as even:
        for line, record in even_rows(source, body.dialect, shape, body.first_line, left_out):
            if len(record) > _LONGEST_LINE:
                raise too_large(f"Line {line} is longer than {_LONGEST_LINE:,} characters.")
            lines.append(line)
            longest = max(longest, even.write(f"{record}\n".encode()))
        even.flush()
        if not lines:
            raise no_rows()
        return _parse(Path(even.name), body.dialect, shape.width, longest=longest), lines, left_out


def _parse(
    path: Path, dialect: Dialect, width: int, skipped: int = 0, longest: int = 0
) -> list[pa.ChunkedArray]:
    names = list(map(str, range(width)))
    # Every block makes an array for every column, so wide tables need long blocks.
    block_size = max(2**20, min(2**13 * width, 2**24), 2 * longest)
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=skipped, block_size=block_size, use_threads=False
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=["", "NA"] if dialect.bare_na_is_missing else [""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=not dialect.bare_na_is_missing,
        ),
    ).columns
