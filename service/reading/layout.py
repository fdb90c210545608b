"""Where the header is and where the data begins, judged from the top of a file or sheet."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from engine.core.errors import InputError
from service.reading.grid import numbered
from service.reading.options import ReadOptions
from service.reading.refusals import no_rows, option_needed
from service.reading.spellings import COMMENT, SPACES, Kind, kind_of

_COLUMNS_JUDGED = 40
_RULE = re.compile(r":?[-=]{3,}:?")
_IN_PLACE_OF_A_NUMBER = re.compile(r"[<>~≤≥].*|#.*[!?]|n\.?d\.?|unknown", re.IGNORECASE)
_UNIT = re.compile(
    r"\(\D.*\)|\[.+\]|[%$€£]|°.|[kcmnµμd]?[gmlsL][23²³]?(/\w+)?|years?|days?|min|h|mm?Hg"
)


@dataclass(frozen=True)
class Layout:
    headings: list[str] | None
    first_line: int
    notes: list[str]


class _Row:
    def __init__(self, line: int, cells: list[str], after_gap: bool) -> None:
        self.line, self.cells, self.after_gap = line, cells, after_gap
        self.text = [cell.strip(SPACES) for cell in cells[:_COLUMNS_JUDGED]]
        self.filled = {position for position, cell in enumerate(self.text) if cell}
        self.kinds: dict[int, Kind] = {
            position: kind
            for position in self.filled
            if (kind := kind_of(self.text[position])) != "missing"
        }


class _Body:
    """What rows of data are like, learnt from the lower rows, which titles do not reach."""

    def __init__(self, rows: list[_Row]) -> None:
        self.rows = rows[len(rows) // 2 :][:12]
        if len(rows) > 2 and len(self.rows[-1].filled) < 2 <= len(self.rows[0].filled):
            self.rows = self.rows[:-1]
        self.width = max(len(row.text) for row in self.rows)
        self.filled = set[int]().union(*(row.filled for row in self.rows))
        self.kinds: dict[int, Kind] = {}  # of the columns that hold numbers or dates
        for position in self.filled:
            votes = Counter(row.kinds.get(position) for row in self.rows)
            kind: Kind = "date" if votes["date"] > votes["number"] else "number"
            if votes[kind] >= max(votes["word"], 1):
                self.kinds[position] = kind

    def values_in(self, row: _Row) -> int:
        return sum(row.kinds.get(position) == kind for position, kind in self.kinds.items())

    def words_in(self, row: _Row) -> int:
        """Cells that could not be data where they stand."""
        return sum(row.kinds.get(position, kind) != kind for position, kind in self.kinds.items())

    def misfit(self, row: _Row) -> tuple[int, bool]:
        """How badly a row would do as the header. Its first cell may be empty."""
        return len(self.filled - row.filled - {0}), max(row.filled) >= self.width


def find_layout(records: list[tuple[int, list[str]]], options: ReadOptions, noun: str) -> Layout:
    rows, after_gap = [], False
    for line, cells in records:
        if any(cell.strip(SPACES) for cell in cells):
            rows.append(_Row(line, cells, after_gap))
        after_gap = not rows or rows[-1].line != line
    if not rows:
        raise no_rows()
    if options.header is not None:
        return _as_told(rows, options.header, options.first_line, noun)

    table = [row for row in rows if row.filled and not COMMENT.match(row.text[0])] or rows
    body = _Body(table)
    commented = _commented_header(rows, table[0], body)
    if commented and not body.kinds:
        raise _ambiguous(table[0], noun, commented.line)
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
        first_line = next((row for row in below if not _is_title(row, body)), below[0]).line
        notes.append("There seems to be no header; set header=1 if the first row names columns.")
    if (first_line := options.first_line or first_line) is None:
        raise no_rows()
    if above := [row.line for row in rows if row.line < (header.line if header else first_line)]:
        notes.insert(0, f"Left out {numbered(noun, above)} above the table.")
    return Layout(header.cells if header else None, first_line, notes)


def _as_told(rows: list[_Row], header: int, first_line: int | None, noun: str) -> Layout:
    if not header:
        return Layout(None, first_line or rows[0].line, [])
    cells = next((row.cells for row in rows if row.line == header), None)
    if cells is None or (first_line and first_line <= header):
        detail = f"The header cannot be {noun} {header}, which is empty or not above the data."
        raise option_needed("no_such_header", detail, "header")
    return Layout(
        cells, first_line or header + 1 + "".join(cells).count("\n") * (noun == "line"), []
    )


def _commented_header(rows: list[_Row], first: _Row, body: _Body) -> _Row | None:
    """The last comment, if it has a name for each column: `# x y`, or `#,x,y` over row numbers."""
    above = [row for row in rows if row.line < first.line and row.text[0].startswith("#")]
    if not above or ":" in above[-1].text[0]:
        return None
    name, *others = above[-1].cells
    for cells in ([name.lstrip("# ") or name, *others], others):
        row = _Row(above[-1].line, cells, False)
        has_names = body.words_in(row) if body.kinds else len(cells) > 1
        if len(cells) == len(first.cells) and has_names:
            return row
    return None


def _is_title(row: _Row, body: _Body) -> bool:
    alone = len(row.filled) == 1 < len(body.filled) and min(row.filled) <= min(body.filled)
    return alone and bool(row.kinds) and not body.values_in(row)


def _find_header(rows: list[_Row], body: _Body, noun: str) -> _Row | None:
    if not body.kinds:
        return _header_of_text(rows, body, noun)
    if not (candidates := list(_above_data(rows, body, noun))):
        return None
    best = candidates[0]
    for row in candidates[1:]:
        if _lacks_numbers(row, rows, body) and not _is_title(best, body):
            break
        # Of two that fit alike, the second is data or units, unless the first is plainly a title.
        phrase = len(body.filled) == 1 and " " in best.text[min(best.filled)]
        apart = (row.after_gap or phrase) and body.misfit(row) == body.misfit(best)
        if (apart and body.words_in(row)) or body.misfit(row) < body.misfit(best):
            best = row
    if _is_title(best, body):
        # One word straight above two columns is R's header for one column with row names.
        first = next((row for row in rows if row.line > best.line), best)
        fits = (len(best.cells), body.width) == (1, 2) and not first.after_gap
        return best if fits and " " not in best.text[0] else None
    return best


def _header_of_text(rows: list[_Row], body: _Body, noun: str) -> _Row:
    """Where all is text, only a row's reach can tell a header from a title."""
    header = next(row for row in rows if max(row.filled) >= max(body.filled))
    for row in rows[: rows.index(header)]:
        if 2 * len(row.filled) > len(body.filled) and not header.after_gap:
            raise _ambiguous(header, noun, row.line)  # the last column may just lack a name
    if (len(rows[0].cells), body.width) == (1, 2) and header.line == rows[0].line + 1:
        detail = (
            f"{noun.capitalize()} {rows[0].line} could be a title or the only column's name. "
            f"Set header={header.line}, or separator=none."
        )
        raise option_needed("ambiguous_header", detail, "header")
    return header


def _lacks_numbers(row: _Row, rows: list[_Row], body: _Body) -> bool:
    """Whether its words where numbers belong are those of data: `<LOD`, or seen again below."""
    below = [each for each in rows if each.line > row.line and each.text != row.text]
    words = [at for at in body.kinds if row.kinds.get(at) == "word"]
    return bool(words) and all(
        _IN_PLACE_OF_A_NUMBER.fullmatch(row.text[at]) or _recurs(row, at, below) for at in words
    )


def _recurs(row: _Row, position: int, below: list[_Row]) -> bool:
    return any(each.text[position : position + 1] == [row.text[position]] for each in below)


def _above_data(rows: list[_Row], body: _Body, noun: str) -> Iterator[_Row]:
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
        elif complete and _numbers_are_names(row, below, body, noun):
            yield row
            return
        elif complete or len(row.filled) > 2 or not _header_follows(below, body):
            return


def _header_follows(rows: list[_Row], body: _Body) -> bool:
    return any(
        not body.misfit(row)[0] and body.words_in(row) and not body.values_in(row) for row in rows
    )


def _numbers_are_names(row: _Row, below: list[_Row], body: _Body, noun: str) -> bool:
    """Whether a first row with numbers in it is a header all the same, such as one of years."""
    if body.words_in(row):
        values = [row.text[at] for at in sorted(body.kinds) if row.kinds.get(at) == body.kinds[at]]
        if _rise(values) or _are_years(values) or set(values) <= {each.text[0] for each in below}:
            return True
        raise _ambiguous(row, noun)
    if not below:
        return False
    if 0 not in row.filled and all(0 in each.filled for each in below[:5]):
        # An empty corner, unless it is a missing value or a triangle's diagonal.
        if 0 not in body.kinds or _counts_up([each.text[0] for each in below[:5]]):
            return True
        if len(row.text) < 4 or not set(row.text[1:4]) <= {each.text[0] for each in below}:
            return False
        if 1 in below[0].filled:
            return True
        raise _ambiguous(row, noun)
    words = [at for at, kind in row.kinds.items() if kind == "word"]
    if any(_recurs(row, at, below) for at in words):
        return False

    def numbers(some: _Row) -> list[str]:
        return [some.text[at] for at in sorted(body.kinds) if at < len(some.text)]

    def like(test: Callable[[list[str]], bool]) -> bool:
        return test(numbers(row)) and not any(test(numbers(each)) for each in below[:2])

    diagonal = all(numbers(each)[at : at + 1] == ["0"] for at, each in enumerate([row, *below[:2]]))
    if diagonal:
        return False
    if like(_are_years) and (words or len(body.kinds) > 1):
        return True
    fractions = [
        any(re.search("[.,]", "".join(each.text[at : at + 1])) for each in below[:5])
        for at in body.kinds
    ]
    labelled = bool(words) and 0 not in body.kinds
    counted = like(_counts_up) and numbers(row)[0] in ("0", "1")  # as pandas heads columns
    if (counted and labelled) or ((counted or like(_are_a_scale)) and all(fractions)):
        return True
    falling = len(body.kinds) > 2 and like(lambda cells: _rise(cells[::-1]))
    if labelled and (like(_rise) or falling):
        raise _ambiguous(row, noun)
    if (counted or like(_are_a_scale)) and (words or any(fractions)):
        raise _ambiguous(row, noun)
    return False


def _ambiguous(row: _Row, noun: str, other_header: int = 0) -> InputError:
    detail = (
        f"{noun.capitalize()} {row.line} could be a header or data: '{', '.join(row.text[:4])}'. "
        f"Set header={row.line}, or header={other_header} if it is data."
    )
    return option_needed("ambiguous_header", detail, "header")


def _integers(cells: list[str]) -> list[int]:
    return list(map(int, cells)) if all(re.fullmatch("[0-9]{1,9}", c) for c in cells) else []


def _counts_up(cells: list[str]) -> bool:
    return {b - a for a, b in pairwise(_integers(cells))} == {1}


def _are_years(cells: list[str]) -> bool:
    years = _integers(cells)
    in_order = years in (sorted(set(years)), sorted(set(years), reverse=True))
    return bool(years) and in_order and 1800 <= min(years) <= max(years) <= 2100


def _are_a_scale(cells: list[str]) -> bool:
    """Evenly spaced, as wavelengths or doses are."""
    steps = [b - a for a, b in pairwise(_integers(cells))]
    return len(steps) > 1 and len(set(steps)) == 1 and steps[0] != 0


def _rise(cells: list[str]) -> bool:
    plain = all(re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell) for cell in cells)
    numbers = [float(cell.replace(",", ".")) for cell in cells if plain]
    return len(numbers) > 1 and numbers == sorted(set(numbers))


def _holds_units(row: _Row, body: _Body) -> bool:
    if all(_RULE.fullmatch(row.text[position]) for position in row.filled):
        return True
    if body.values_in(row) or not row.filled & set(body.kinds):
        return False
    cells = [row.text[position] for position in row.kinds]
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    text_columns = body.filled - set(body.kinds)
    if text_columns and not text_columns & row.filled:
        return units > 0
    return units == len(cells) >= min(len(body.kinds), 2)
