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
    words = [at for at, kind in row.kinds.items() if kind == "word"]
    if any(row.recurs(at, below) for at in words):
        return False
    return _stands_out(row, below, body, noun, bool(words))


def _corner_is_empty(row: Row, below: list[Row], body: Body, noun: str) -> bool:
    """And is neither a missing value nor a triangle's diagonal."""
    if 0 not in body.kinds or _counts_up([each.text[0] for each in below[:5]]):
        return True
    if len(row.text) < 4 or not set(row.text[1:4]) <= {each.text[0] for each in below}:
        return False
    if 1 in below[0].filled:
        return True
    raise row.header_or_data(noun)


def _stands_out(row: Row, below: list[Row], body: Body, noun: str, has_words: bool) -> bool:
    """Whether its numbers have a pattern that those below lack."""
    positions = sorted(row.filled & set(body.kinds))

    def numbers(some: Row) -> list[str]:
        return [some.text[at] for at in positions if at < len(some.text)]

    def like(test: Callable[[list[str]], bool]) -> bool:
        return test(numbers(row)) and not any(test(numbers(each)) for each in below[:2])

    labelled = has_words and 0 not in body.kinds
    # As `country` is unlike `France` and `Peru`.
    has_corner = labelled and _form(row.text[0]) not in {_form(each.text[0]) for each in below}
    top = [row, *below[:2]]
    if not has_corner and all(numbers(each)[at : at + 1] == ["0"] for at, each in enumerate(top)):
        return False  # a diagonal
    if _are_years(numbers(row)) and (has_words or len(body.kinds) > 1):
        values = [cell for each in below for cell in numbers(each) if cell]
        if _years_are_names(numbers(row), values, has_corner):
            return True
        if labelled or like(lambda cells: _are_years(cells) and _rise(cells)):
            raise row.header_or_data(noun)
    if len(positions) < len(body.kinds):
        return False  # only years are plain enough to outweigh a gap
    fractions = [
        any(re.search("[.,]", "".join(each.text[at : at + 1])) for each in below[:5])
        for at in positions
    ]
    # As pandas heads columns.
    counted = numbers(row)[:1] in (["0"], ["1"]) and (
        _counts_up(numbers(row)) or (has_corner and len(positions) == 1)
    )
    even = (counted and like(_counts_up)) or like(_are_a_scale)
    starts_a_series = len(below) > 1 and _rise([each.text[0] for each in [row, *below[:9]]])
    if even and all(fractions) and not starts_a_series:
        return True
    if counted and labelled and (has_corner or not all(map(_counts_up, map(numbers, below)))):
        are_scores = all(row.recurs(at, below) for at in positions)
        if even and not are_scores and (has_corner or len(positions) > 3):
            return True
        raise row.header_or_data(noun)
    falling = len(positions) > 2 and like(lambda cells: _rise(cells[::-1]))
    if (labelled and (like(_rise) or falling)) or (even and (has_words or any(fractions))):
        raise row.header_or_data(noun)
    if not starts_a_series and _may_be_positions(row, below):
        raise row.header_or_data(noun)
    return False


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
