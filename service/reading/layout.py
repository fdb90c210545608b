"""Where the header is and where the data begins, judged from the top of a file or sheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from service.reading.grid import numbered
from service.reading.numeric_header import numbers_are_names
from service.reading.options import ReadOptions
from service.reading.refusals import no_rows, option_needed
from service.reading.rows import is_footnote
from service.reading.spellings import COMMENT, MEASURE, SPACES, UNIT
from service.reading.top_rows import Body, Row

_RULE, _DASHES = re.compile(r"[-=]{3,}"), re.compile(r":?[-=]+:?")
_IN_PLACE_OF_A_NUMBER = re.compile(r"[<>~≤≥].*|#.*[!?]|n\.?d\.?|unknown", re.IGNORECASE)
_UNIT = re.compile(rf"\(\D.*\)|\[.+\]|[%$€£]|{UNIT}")


@dataclass(frozen=True)
class Layout:
    headings: list[str] | None
    first_line: int
    notes: list[str]


def find_layout(records: list[tuple[int, list[str]]], options: ReadOptions, noun: str) -> Layout:
    rows, after_gap = [], False
    for line, cells in records:
        if any(cell.strip(SPACES) for cell in cells):
            rows.append(Row(line, cells, after_gap))
        after_gap = not rows or rows[-1].line != line
    if not rows:
        raise no_rows()
    if options.header is not None:
        return _as_told(rows, options.header, options.first_line, noun)

    table = [row for row in rows if row.filled and not COMMENT.match(row.text[0])] or rows
    while len(table) > 2 and _is_remark(table[-1], table[-2]):
        table = table[:-1]
    body = Body(table)
    commented = _commented_header(rows, table[0], body)
    if commented and not body.kinds:
        raise table[0].header_or_data(noun, commented.line)
    header = _find_header(table, body, noun) or commented
    below = [row for row in table if not header or row.line > header.line]
    notes = []
    if header:
        first_line = next((line for line, _ in records if line > header.line), None)
        if body.values_in(header) and 0 in header.filled:
            notes.append(f"The numbers in {noun} {header.line} name columns; header=0 undoes that.")
        if len(below) > 1 and not options.first_line and _holds_units(below[0], body):
            notes.append(f"Left out {noun} {below[0].line}, which seems to hold units or a rule.")
            first_line = below[1].line
    else:
        first_line = _first_of_data(below, body).line
        notes.append("There seems to be no header; set header=1 if the first row names columns.")
    if (first_line := options.first_line or first_line) is None:
        raise no_rows()
    if above := [row.line for row in rows if row.line < (header.line if header else first_line)]:
        notes.insert(0, f"Left out {numbered(noun, above)} above the table.")
    return Layout(header.cells if header else None, first_line, notes)


def _as_told(rows: list[Row], header: int, first_line: int | None, noun: str) -> Layout:
    if not header:
        return Layout(None, first_line or rows[0].line, [])
    cells = next((row.cells for row in rows if row.line == header), None)
    if cells is None or (first_line and first_line <= header):
        detail = f"The header cannot be {noun} {header}, which is empty or not above the data."
        raise option_needed("no_such_header", detail, "header")
    return Layout(
        cells, first_line or header + 1 + "".join(cells).count("\n") * (noun == "line"), []
    )


def _commented_header(rows: list[Row], first: Row, body: Body) -> Row | None:
    """The last comment, if it has a name for each column: `# x y`, or `#,x,y` over row numbers."""
    above = [row for row in rows if row.line < first.line and row.text[0].startswith("#")]
    if not above or ":" in above[-1].text[0]:
        return None
    name, *others = above[-1].cells
    for cells in ([name.lstrip("# ") or name, *others], others):
        row = Row(above[-1].line, cells, False)
        has_names = body.words_in(row) if body.kinds else len(cells) > 1
        if len(cells) == len(first.cells) and has_names:
            return row
    return None


def _is_remark(row: Row, above: Row) -> bool:
    """Its words would pass for a header, if the separator has cut them apart."""
    stands_apart = row.after_gap and not above.after_gap and len(above.filled) > 1
    return is_footnote(" ".join(row.text), stands_apart and "number" not in row.kinds.values())


def _is_title(row: Row, body: Body) -> bool:
    alone = len(row.filled) == 1 < len(body.filled) and min(row.filled) <= min(body.filled)
    return alone and bool(row.kinds) and not body.values_in(row)


def _first_of_data(rows: list[Row], body: Body) -> Row:
    """The row below the titles, but a label alone begins a triangle that has no diagonal."""
    at = next((at for at, row in enumerate(rows) if not _is_title(row, body)), 0)
    top = rows[at : at + 3]
    grows = [row.filled for row in top] == [set(range(width)) for width in (2, 3, 4)]
    edge = {row.text[max(row.filled)] for row in top} if grows else set()
    return rows[at - (at > 0 and len(edge) > 1 and not rows[at].after_gap)]


def _find_header(rows: list[Row], body: Body, noun: str) -> Row | None:
    if not body.kinds:
        return _header_of_text(rows, body, noun)
    if not (candidates := list(_above_data(rows, body, noun))):
        return None
    best = candidates[0]
    for row in candidates[1:]:
        if _is_data(row, rows, body) and not _is_title(best, body):
            break
        # Of two that fit alike, the second is data or units, unless the first is plainly a title.
        phrase = len(body.filled) == 1 and " " in best.text[min(best.filled)]
        apart = (row.after_gap or phrase) and body.misfit(row) == body.misfit(best)
        if (apart and body.words_in(row)) or body.misfit(row) < body.misfit(best):
            best = row
    if _is_title(best, body):
        # One word straight above two columns is a header that lacks a name, as R's does.
        first = next((row for row in rows if row.line > best.line), best)
        fits = body.width == 2 and not first.after_gap
        return best if fits and " " not in best.text[0] else None
    return best


def _header_of_text(rows: list[Row], body: Body, noun: str) -> Row:
    """Where all is text, only a row's reach can tell a header from a title."""
    header = next(row for row in rows if max(row.filled) >= max(body.filled))
    for row in rows[: rows.index(header)]:
        # The last column may just lack a name.
        if 2 * len(row.filled) >= len(body.filled) and len(row.cells) > 1 and not header.after_gap:
            if _is_data(header, rows, body):
                return row
            if 2 * len(row.filled) > len(body.filled):
                raise header.header_or_data(noun, row.line)
    if (len(rows[0].cells), body.width) == (1, 2) and header.line == rows[0].line + 1:
        detail = (
            f"{noun.capitalize()} {rows[0].line} could be a title or the only column's name. "
            f"Set header={header.line}, or separator=none."
        )
        raise option_needed("ambiguous_header", detail, "header")
    recurring = sum(header.recurs(at, rows) for at in header.filled)
    if 2 * recurring > len(header.filled) or any(map(MEASURE.fullmatch, header.text)):
        raise header.header_or_data(noun)
    return header


def _is_data(row: Row, rows: list[Row], body: Body) -> bool:
    """Whether a row without numbers has the words of data: `NA`, `<LOD`, or ones seen below."""
    below = [each for each in rows if each.line > row.line]
    if any(row.recurs(at, below) for at in row.kinds if at not in body.kinds):
        return True
    words = [at for at in body.kinds if row.kinds.get(at) == "word"]
    return bool(body.kinds) and all(
        _IN_PLACE_OF_A_NUMBER.fullmatch(row.text[at]) or row.recurs(at, below) for at in words
    )


def _above_data(rows: list[Row], body: Body, noun: str) -> Iterator[Row]:
    """The rows at the top that could be the header."""
    named = False
    for position, row in enumerate(rows):
        below, complete = rows[position + 1 :], not body.misfit(row)[0]
        if body.words_in(row) > body.values_in(row) or not body.values_in(row):
            if row.kinds:
                named = named or (complete and body.words_in(row) > 0)
                yield row
        elif named:
            return
        elif (
            (complete and not _is_prose(row, below))
            or len(row.filled) > 2
            or not _header_follows(below, body)
        ):
            if numbers_are_names(row, below, body, noun):
                yield row
            return


def _is_prose(row: Row, below: list[Row]) -> bool:
    """As `Sales, 2020` is, in a file whose other commas have no space after them."""
    spaced = [any(cell.startswith(" ") for cell in each.cells[1:2]) for each in [row, *below[:2]]]
    return spaced[0] and not any(spaced[1:])


def _header_follows(rows: list[Row], body: Body) -> bool:
    """One of words, or perhaps one of numbers after a gap, as below `Sales, 2020`."""
    if rows and rows[0].after_gap and not body.misfit(rows[0])[0]:
        return True
    return any(
        not body.misfit(row)[0] and body.words_in(row) and not body.values_in(row) for row in rows
    )


def _holds_units(row: Row, body: Body) -> bool:
    rule = _RULE if len(row.filled) < 2 else _DASHES
    if all(rule.fullmatch(row.text[position]) for position in row.filled):
        return True
    if row.text[-2:] in ([f"({n})", f"({n + 1})"] for n in range(1, len(row.text))):
        return True  # the columns' numbers, as in official statistics
    if body.values_in(row) or not row.filled & set(body.kinds):
        return False
    cells = [row.text[position] for position in row.kinds]
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    text_columns = body.filled - set(body.kinds)
    if text_columns and not text_columns & row.filled:
        return units > 0
    return units == len(cells) >= min(len(body.kinds), 2)
