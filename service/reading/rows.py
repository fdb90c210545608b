"""Lines of unequal length, made into a rectangle or refused."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from engine.core.errors import InputError
from engine.core.report import counted
from service.reading.dialect import Dialect
from service.reading.refusals import option_needed
from service.reading.spellings import COMMENT, SPACES, kind_of

Triangle = Literal["lower", "upper"]
_FOOTNOTE = re.compile(r"\s*([#*†©]+\s|```|(sources?|notes?)\s*:|\(\d+ rows?\))", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Shape:
    width: int
    triangle: Triangle | None = None
    labelled: bool = False  # an upper triangle's rows begin with a label
    pad: bool = False


def triangle_of(lengths: list[int]) -> Triangle | None:
    """The triangle of a matrix that rows of these lengths could be, or begin."""
    steps = {b - a for a, b in pairwise(lengths)}
    if len(lengths) > 2 and steps == {1} and lengths[0] <= 2:
        return "lower"
    return "upper" if len(lengths) > 2 and steps == {-1} else None


def whole_triangle(lengths: dict[int, int]) -> Triangle | None:
    """From the lengths, by line, of all the rows of what begins as a triangle."""
    first, second, *_ = lengths.values()
    for row, (line, count) in enumerate(lengths.items()):
        if count != (due := first + row * (second - first)):
            detail = f"Line {line} has {counted(count, 'cell')} where the triangle has {due}."
            raise InputError("ragged_line", f"{detail} Write NA for a missing value.")
    return triangle_of(list(lengths.values())) if min(lengths.values()) <= 2 else None


def is_blank(cells: list[str]) -> bool:
    return not any(cell.strip(SPACES) for cell in cells)


def is_data(cells: list[str]) -> bool:
    return not (is_blank(cells) or COMMENT.match(cells[0]) or _FOOTNOTE.match(cells[0]))


def is_footnote(cell: str, after_gap: bool) -> bool:
    """Whether text that stands alone below a table is a remark, and not a row's label."""
    prose = after_gap and kind_of(cell) == "word" and " " in cell.strip()
    return prose or bool(_FOOTNOTE.match(cell))


def even_rows(
    source: Iterable[str],
    dialect: Dialect,
    shape: Shape,
    first_line: int,
    left_out: list[int],
    after_gap: bool,
) -> Iterator[tuple[int, str]]:
    """Each record with its line's number, at full width. Remarks go to `left_out` instead."""
    separator = dialect.separator
    unless_last: InputError | None = None
    for line, cells, text in _records(source, dialect, first_line):
        lacking = shape.width - len(cells)
        if is_blank(cells):
            after_gap = True
            yield line, separator * (shape.width - 1)
            continue
        if lacking and COMMENT.match(cells[0]):
            left_out.append(line)
            continue
        if lacking < 0 and is_blank(cells[shape.width :]):
            text = text.rsplit(separator, -lacking)[0]
        elif lacking > 0 and shape.triangle == "upper":
            later = sum(1 + cell.count(separator) for cell in cells[1:])
            label = text.rsplit(separator, later)[0] if shape.labelled else ""
            text = label + separator * lacking + text[len(label) :]
        elif lacking > 0 and (shape.triangle or shape.pad):
            text += separator * lacking
        elif lacking:
            unless_last = unless_last or _ragged(line, len(cells), shape.width)
            has_values = separator != " " and any(kind_of(cell) == "number" for cell in cells[1:])
            if not is_footnote(" ".join(cells), (after_gap or bool(left_out)) and not has_values):
                raise unless_last
            left_out.append(line)
            continue
        if unless_last:
            raise unless_last
        after_gap = False
        yield line, text


def _records(
    source: Iterable[str], dialect: Dialect, first_line: int
) -> Iterator[tuple[int, list[str], str]]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in source:
            taken.append(line)
            yield line

    for position, cells in dialect.records(lines()):
        line = first_line + position - 1
        is_odd = dialect.quote and taken[0].count(dialect.quote) % 2
        if len(taken) > 1 or is_odd or ("\\" in taken[0] and dialect.may_escape(taken[0])):
            _check_quotes(taken, dialect, line)
        yield line, cells, "".join(taken).removesuffix("\n")
        taken.clear()


def _check_quotes(lines: list[str], dialect: Dialect, line: int) -> None:
    """A quote that is never closed would swallow the rows below it."""
    try:
        list(dialect.records(lines, strict=True))
    except csv.Error:
        remedy = "Set quote=backslash" if '\\"' in lines[0] else "Close it, or set quote=none"
        detail = f"A quote in line {line} is not closed where its cell ends. {remedy}."
        raise option_needed("unclosed_quote", detail, "quote") from None


def _ragged(line: int, count: int, width: int) -> InputError:
    remedy = (
        "Fill it, or set short_rows=pad if the last cells are missing."
        if count < width
        else "Put quotes round cells that hold the separator, or set 'separator' or 'header'."
    )
    detail = f"Line {line} has {counted(count, 'cell')} where the table has {width}."
    return InputError("ragged_line", f"{detail} {remedy}")
