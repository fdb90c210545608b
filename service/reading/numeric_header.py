"""Whether a first row with numbers in it is a header all the same, such as one of years."""

import re
from collections.abc import Callable
from itertools import pairwise

from service.reading.top_rows import Body, Row

_NEAR_A_YEAR = re.compile(r"([4-9]|[1-9]\d)\d\d([.,]\d*)?")
_USUAL_STEPS = {1, 2, 5, 10}


def numbers_are_names(row: Row, below: list[Row], body: Body, noun: str) -> bool:
    if body.words_in(row):
        values = [row.text[at] for at in sorted(body.kinds) if row.kinds.get(at) == body.kinds[at]]
        if _rise(values) or _are_years(values) or set(values) <= {each.text[0] for each in below}:
            return True
        raise row.header_or_data(noun)
    if not below:
        return False
    if 0 not in row.filled and all(0 in each.filled for each in below[:5]):
        return _corner_is_empty(row, below, body, noun)
    if any(row.recurs(at, below) for at, kind in row.kinds.items() if kind == "word"):
        return False
    return _FirstRow(row, below, body, noun).stands_out()


def _corner_is_empty(row: Row, below: list[Row], body: Body, noun: str) -> bool:
    """And is neither a missing value nor a triangle's diagonal."""
    if 0 not in body.kinds or _counts_up([each.text[0] for each in below[:5]]):
        return True
    if len(row.text) < 4 or not set(row.text[1:4]) <= {each.text[0] for each in below}:
        return False
    if 1 in below[0].filled:
        return True
    raise row.header_or_data(noun)


class _FirstRow:
    """Its cells in the columns of numbers. A pattern that may be chance is asked about."""

    def __init__(self, row: Row, below: list[Row], body: Body, noun: str) -> None:
        self.row, self.below, self.body, self.noun = row, below, body, noun
        self.positions = sorted(row.filled & set(body.kinds))
        self.numbers, *self.numbers_below = (
            [each.text[at] for at in self.positions if at < len(each.text)]
            for each in [row, *below]
        )
        self.has_words = "word" in row.kinds.values()
        self.is_labelled = self.has_words and 0 not in body.kinds
        # As `country` is unlike `France` and `Peru`.
        forms = {_form(each.text[0]) for each in below}
        self.has_corner = self.is_labelled and _form(row.text[0]) not in forms

    def stands_out(self) -> bool:
        top = [self.numbers, *self.numbers_below[:2]]
        if not self.has_corner and all(each[at : at + 1] == ["0"] for at, each in enumerate(top)):
            return False  # a diagonal
        # Only years are plain enough to outweigh a gap.
        is_whole = len(self.positions) == len(self.body.kinds)
        return self._names_years() or (is_whole and self._names_steps())

    def _names_years(self) -> bool:
        if not (_are_years(self.numbers) and (self.has_words or len(self.body.kinds) > 1)):
            return False
        values = [cell for each in self.numbers_below for cell in each if cell]
        if _years_are_names(self.numbers, values, self.has_corner):
            return True
        if self.is_labelled or self._alone(lambda cells: _are_years(cells) and _rise(cells)):
            raise self.row.header_or_data(self.noun)
        return False

    def _names_steps(self) -> bool:
        row, below = self.row, self.below
        fractions = list(map(self._has_fractions, self.positions))
        # As pandas heads columns.
        counted = self.numbers[:1] in (["0"], ["1"]) and (
            _counts_up(self.numbers) or (self.has_corner and len(self.positions) == 1)
        )
        even = (counted and self._alone(_counts_up)) or self._alone(_are_a_scale)
        starts_a_series = len(below) > 1 and _rise([each.text[0] for each in [row, *below[:9]]])
        if even and all(fractions) and not starts_a_series:
            return True
        others_count = not self.has_corner and all(map(_counts_up, self.numbers_below))
        if counted and self.is_labelled and not others_count:
            are_scores = all(row.recurs(at, below) for at in self.positions)
            if even and not are_scores and (self.has_corner or len(self.positions) > 3):
                return True
            raise row.header_or_data(self.noun)
        if (
            (self.is_labelled and self._alone_is_in_order())
            or (even and (self.has_words or any(fractions)))
            or (not starts_a_series and _may_be_positions(row, below))
        ):
            raise row.header_or_data(self.noun)
        return False

    def _has_fractions(self, at: int) -> bool:
        return any(re.search("[.,]", "".join(each.text[at : at + 1])) for each in self.below[:5])

    def _alone_is_in_order(self) -> bool:
        falls = len(self.positions) > 2 and self._alone(lambda cells: _rise(cells[::-1]))
        return falls or self._alone(_rise)

    def _alone(self, test: Callable[[list[str]], bool]) -> bool:
        return test(self.numbers) and not any(map(test, self.numbers_below[:2]))


def _may_be_positions(row: Row, below: list[Row]) -> bool:
    """As pandas writes 0, 1, 2 above columns without names, even a single one."""
    columns = range(len(row.text))
    if row.text != list(map(str, columns)):
        return False
    if len(columns) > 2:
        return not all(row.recurs(at, below) for at in columns)
    return any(
        not any("".join(each.text[at : at + 1]).isdigit() for each in below) for at in columns
    )


def _years_are_names(years: list[str], values: list[str], has_corner: bool) -> bool:
    """Or else they may be dates of birth, or salaries, like the `values` below them."""
    if values and not any(map(_NEAR_A_YEAR.fullmatch, values)):
        return True
    steps = _steps([year.removesuffix(".0") for year in years])
    is_regular = len(steps) == 1 and abs(min(steps)) in _USUAL_STEPS
    is_long_run = len(years) > 2 and (_rise(years) or _rise(years[::-1]))
    are_unlike = 2 * sum(_are_years([value]) for value in values) < len(values)
    return are_unlike and (has_corner or is_regular or is_long_run)


def _form(label: str) -> tuple[bool, bool, bool]:
    return label[:1].islower(), len(label) == 1, any(map(str.isdigit, label))


def _integers(cells: list[str]) -> list[int]:
    return list(map(int, cells)) if all(re.fullmatch("[0-9]{1,9}", c) for c in cells) else []


def _steps(cells: list[str]) -> set[int]:
    return {b - a for a, b in pairwise(_integers(cells))}


def _counts_up(cells: list[str]) -> bool:
    return _steps(cells) == {1}


def _are_years(cells: list[str]) -> bool:
    years = _integers([cell.removesuffix(".0") for cell in cells])
    return bool(years) and 1800 <= min(years) <= max(years) <= 2100


def _are_a_scale(cells: list[str]) -> bool:
    """Evenly spaced, as wavelengths or doses are."""
    steps = _steps(cells)
    return len(cells) > 2 and len(steps) == 1 and steps != {0}


def _rise(cells: list[str]) -> bool:
    plain = all(re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell) for cell in cells)
    numbers = [float(cell.replace(",", ".")) for cell in cells if plain]
    return len(numbers) > 1 and numbers == sorted(set(numbers))
