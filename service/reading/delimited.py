"""Delimited text as a grid of cells."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from pathlib import Path
from typing import TextIO

import numpy as np

from service.reading.blocks import LONGEST_LINE, Block, BlockParser
from service.reading.dialect import NO_SEPARATOR, Dialect, detect_dialect
from service.reading.encoding import open_text
from service.reading.grid import Grid, numbered
from service.reading.layout import find_layout
from service.reading.margins import trim_margins
from service.reading.options import SEPARATORS, ReadOptions
from service.reading.refusals import check_shape, no_rows, option_needed, too_large
from service.reading.rows import Shape, is_blank, is_data, triangle_of, whole_triangle
from service.reading.single_column import is_single_column
from service.reading.spellings import COMMENT, kind_of, quotes_all_text, unquoted
from service.settings import TableLimits

_HEAD_LINES, _HEAD_LENGTH, _FEWEST_HEAD_LINES = 100, 2**17, 12
_SAMPLE_LENGTH = 4000
_DECLARATION = re.compile(r'"?sep=(?P<separator>[\t -/:-@|])"?\s*$', re.IGNORECASE)


@dataclass(frozen=True)
class _Body:
    """The lines of data."""

    path: Path
    encoding: str
    first_line: int
    dialect: Dialect

    def blocks(self, size: int = 2**20) -> Iterator[Block]:
        with open_text(self.path, self.encoding) as text:
            for _ in range(1, start := self.first_line):
                text.readline()
            while block := text.read(size) + _line(text):
                content = self.dialect.regular(
                    block if block[-1] == "\n" else block + "\n"
                ).encode()
                count = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
                yield Block(content, range(start, start := start + count))


def read_delimited(
    path: Path, encoding: str, options: ReadOptions, limits: TableLimits, noun: str | None = None
) -> Grid:
    """With a `noun`, the file is our own CSV, and its records are a sheet's rows or the like."""
    with open_text(path, encoding) as text:
        head = list(_head(text, max(options.header or 0, options.first_line or 0)))
    if not head:
        raise no_rows()
    dialect, notes = (Dialect(), []) if noun else _dialect(head, options)
    records = list(dialect.records(map(dialect.regular, head)))
    check_shape(1, max(len(cells) for _, cells in records), limits)
    counted = list(enumerate((cells for _, cells in records), 1)) if noun else records
    layout = find_layout(counted, options, noun or "line")
    start = next((at for at, (n, _) in enumerate(counted) if n >= layout.first_line), None)
    if start is None:
        raise no_rows()
    body = _Body(path, encoding, records[start][0], dialect)
    top = [cells for _, cells in records[start:] if is_data(cells)]
    names, shape = _shape(layout.headings, top, body, options)
    first = counted[start][0] - (noun == "record")  # JSON has no record for the header
    del head, records, counted, top  # of a wide table, these are a good part
    parser = BlockParser(dialect, shape, body.first_line, path.stat().st_size)
    columns = parser.columns(_within(limits, body.blocks(parser.block_size), shape.width))

    if (line := parser.first_spanning) and not noun and not options.quote:
        if parser.spans_only_rows:
            detail = (
                f"A quote in line {line} makes one cell of what look like several rows. "
                "Remove it or set quote=none, or set quote=%22 if the cell is meant."
            )
            raise option_needed("unclosed_quote", detail, "quote")
        notes.append(f"Some quoted cells span several lines, the first from line {line}.")
    notes += layout.notes
    if layout.headings and names == ["", *layout.headings]:
        notes.append("The header is one name short, so the first column was taken as row names.")
    if shape.triangle:
        notes.append(f"The rows were read as the {shape.triangle} triangle of a matrix.")
    if parser.left_out:
        notes.append(f"Left out the remarks in {numbered('line', parser.left_out)}.")
    grid = Grid(
        names=names,
        columns=columns,
        place=lambda index: f"{noun} {first + index}" if noun else f"line {parser.line_of(index)}",
        notes=notes,
    )
    if dialect.separator == ";" or noun == "row":  # a sheet's own numbers never look like 1.234
        grid.doubt_points = "always"
    elif dialect.separator in "\t|":
        grid.doubt_points = "among whole numbers"
    trim_margins(grid, options)
    return grid


def _dialect(head: list[str], options: ReadOptions) -> tuple[Dialect, list[str]]:
    """How to cut a file that begins with these lines into cells, and notes on that."""
    declared = _DECLARATION.match(head[0])
    told = declared["separator"] if declared and options.separator is None else options.separator
    start = (options.header or options.first_line or 1) - 1
    lines = [line for line in head[start:] if line.strip() and not COMMENT.match(line)]
    lines = lines[: max(sum(end < _SAMPLE_LENGTH for end in accumulate(map(len, lines))), 4)]
    sample = "".join(lines).replace("\0", "")
    dialect = detect_dialect(sample, told, options.quote)
    if told is None and is_single_column(lines, dialect, options):
        dialect = replace(dialect, separator=NO_SEPARATOR)
    notes = []
    if options.separator is None and dialect.separator not in (",", NO_SEPARATOR):
        names = {mark: name for name, mark in SEPARATORS.items()}
        notes.append(f"The separator is the {names.get(dialect.separator, dialect.separator)}.")
    if dialect.quote == "'" and not options.quote:
        notes.append("Cells are quoted with apostrophes.")
    as_in_r = dialect.quote == '"' and quotes_all_text(dialect.regular(sample))
    spaced = f"{dialect.separator} " in unquoted(sample, dialect.quote or '"')
    return replace(dialect, spaced=spaced, bare_na_is_missing=as_in_r), notes


def _line(text: TextIO) -> str:
    if len(line := text.readline(LONGEST_LINE)) == LONGEST_LINE:
        raise too_large(f"A line is longer than {LONGEST_LINE:,} characters.")
    return line


def _head(text: TextIO, skipped: int) -> Iterator[str]:
    length = 0
    for count in range(-skipped, _HEAD_LINES):
        if (count >= _FEWEST_HEAD_LINES and length > _HEAD_LENGTH) or not (line := _line(text)):
            return
        length += len(line)
        yield line


def _within(limits: TableLimits, blocks: Iterator[Block], width: int) -> Iterator[Block]:
    lines = 0
    for block in blocks:
        lines += len(block.lines)
        if lines * width > limits.max_cells:
            lines += sum(len(later.lines) for later in blocks)  # to say how many there are
        check_shape(lines, width, limits)
        yield block


def _shape(
    headings: list[str] | None, top: list[list[str]], body: _Body, options: ReadOptions
) -> tuple[list[str], Shape]:
    """The columns' headings, empty where there is none, and how the rows fill the columns."""
    lengths = list(map(len, top)) or [len(headings or [""])]
    triangle = None if options.short_rows else triangle_of(lengths[:5])
    if triangle:
        lines = chain.from_iterable(block.text() for block in body.blocks())
        records = body.dialect.records(lines)
        whole = {body.first_line + n - 1: len(cells) for n, cells in records if is_data(cells)}
        triangle = whole_triangle(whole)
        lengths = list(whole.values()) if triangle else lengths
    pad = options.short_rows == "pad"
    width = max(lengths) if triangle or pad else Counter(lengths).most_common(1)[0][0]
    labels = [cells[0].strip() for cells in top]
    worded = bool(top) and kind_of(labels[0]) == "word"

    names = list(headings or [""] * width)
    if headings and top:
        if len(names) == width - 1 and len(names) not in lengths[: len(lengths) * (not triangle)]:
            is_matrix = triangle or labels[:3] == names[:3]  # whose last column may be empty
            if all(is_blank(cells[len(names) :]) for cells in top) and not is_matrix:
                names.append("")
            elif len(set(labels)) == len(labels):
                names.insert(0, "")  # as R writes a header above row names
        elif triangle and worded and names[0].strip() == labels[0]:
            names.insert(0, "")
        while len(names) > width and is_blank(names[-1:]):
            names.pop()
    labelled = worded or (bool(headings) and (not names[0].strip() or labels[:3] == names[1:4]))
    return names, Shape(width=len(names), triangle=triangle, labelled=labelled, pad=pad)
