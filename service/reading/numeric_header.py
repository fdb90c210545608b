"""Whether a first row with numbers in it is a header all the same, such as one of years."""

import re
from collections.abc import Callable
from itertools import pairwise

from service.reading.top_rows import Body, Row

_NEAR_A_YEAR = re.compile(r"[1-4]\d{3}([.,]\d*)?")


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

    if all(numbers(each)[at : at + 1] == ["0"] for at, each in enumerate([row, *below[:2]])):
        return False  # a diagonal
    labelled = has_words and 0 not in body.kinds
    if _are_years(numbers(row)) and (has_words or len(body.kinds) > 1):
        years, others = numbers(row), list(map(numbers, below))
        in_order = _rise(years) or _rise(years[::-1])
        if in_order and 2 * sum(map(_are_years, others)) < len(below):
            return True
        if not any(_NEAR_A_YEAR.fullmatch(cell) for cells in others for cell in cells):
            return True
        if labelled:
            raise row.header_or_data(noun)
    if len(positions) < len(body.kinds):
        return False  # only years are plain enough to outweigh a gap
    fractions = [
        any(re.search("[.,]", "".join(each.text[at : at + 1])) for each in below[:5])
        for at in positions
    ]
    counted = like(_counts_up) and numbers(row)[0] in ("0", "1")  # as pandas heads columns
    even = counted or like(_are_a_scale)
    are_scores = all(row.recurs(at, below) for at in positions)
    starts_a_series = len(below) > 1 and _rise([each.text[0] for each in [row, *below[:9]]])
    if (counted and labelled and not are_scores) or (
        even and all(fractions) and not starts_a_series
    ):
        return True
    falling = len(positions) > 2 and like(lambda cells: _rise(cells[::-1]))
    if (labelled and (like(_rise) or falling)) or (even and (has_words or any(fractions))):
        raise row.header_or_data(noun)
    return False


def _integers(cells: list[str]) -> list[int]:
    return list(map(int, cells)) if all(re.fullmatch("[0-9]{1,9}", c) for c in cells) else []


def _counts_up(cells: list[str]) -> bool:
    return {b - a for a, b in pairwise(_integers(cells))} == {1}


def _are_years(cells: list[str]) -> bool:
    years = _integers([cell.removesuffix(".0") for cell in cells])
    return bool(years) and 1800 <= min(years) <= max(years) <= 2100


def _are_a_scale(cells: list[str]) -> bool:
    """Evenly spaced, as wavelengths or doses are."""
    steps = [b - a for a, b in pairwise(_integers(cells))]
    return len(steps) > 1 and len(set(steps)) == 1 and steps[0] != 0


def _rise(cells: list[str]) -> bool:
    plain = all(re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell) for cell in cells)
    numbers = [float(cell.replace(",", ".")) for cell in cells if plain]
    return len(numbers) > 1 and numbers == sorted(set(numbers))
