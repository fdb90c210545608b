"""Which of a dataset's columns labels a matrix's rows, and which hold its cells."""

import re

import numpy as np

from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.profile import ColumnProfile, Profile

_LABEL_HEADING = re.compile(r"|id|index|label|name|row|rownames|unnamed0|year")
_NUMBER = re.compile(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", re.IGNORECASE)
_LONGEST_RUN_BY_CHANCE, _FIRST_YEAR = 4, 1800


def matrix_columns(profile: Profile) -> list[str]:
    """What a method that takes a matrix `reads`."""
    return [column.name for column in profile.columns if column.role in ("data", "label")]


def arranged(data: Dataset) -> tuple[list[ColumnProfile], list[str]]:
    """The columns with any labels first, and the names of those that only describe the rows."""
    columns = [data.profile.column(name) for name in matrix_columns(data.profile)]
    if not columns:
        return [], []
    headings = {folded(column.name) for column in columns}

    def fitness(column: ColumnProfile) -> tuple[int, bool]:
        return sum(folded(each) in headings for each in data.labels(column.name)), is_text(column)

    labels = [column for column in columns if column.role == "label"] or columns[:1]
    first = max(labels, key=fitness) if len(labels) > 1 else labels[0]
    columns.remove(first)
    aside = [column.name for column in columns if _describes(data, column)]
    # Records, whose labels repeat or whose columns are mostly text, are no matrix.
    if first.distinct < len(data) or 2 * len(aside) >= len(columns):
        aside = []
    return [first, *(column for column in columns if column.name not in aside)], aside


def is_text(column: ColumnProfile) -> bool:
    return column.type != "number" and column.distinct > 0


def rows_with_words(data: Dataset, column: ColumnProfile) -> list[int]:
    texts = data.table[column.name].to_pylist() if is_text(column) else []
    return [at for at, text in enumerate(texts) if text and not _NUMBER.fullmatch(str(text))]


def is_named_as_labels(column: ColumnProfile) -> bool:
    named = _LABEL_HEADING.fullmatch(folded(column.name)) is not None
    return named or column.role == "label" or not column.distinct


def numbers_the_rows(data: Dataset, columns: list[ColumnProfile]) -> bool:
    """Whether the first column counts up by ones, and not by chance."""
    first, *others = columns
    numbers = data.vector(first.name)
    steps = np.diff(numbers)
    if len(data) < 2 or (steps != 1).any():
        is_even = len(steps) > 1 and steps[0] != 0 and (steps == steps[0]).all()
        if is_even or (len(steps) > 2 and (steps > 0).all()):
            raise _ambiguous(first, "is in order")
        return False
    if len(data) == 2 and (numbers[0] > 1 or len(others) < 2):
        return False
    headed_alike = not first.name.isdigit() and all(each.name.isdigit() for each in others)
    is_square = len(others) == len(data) > 2
    if headed_alike or is_square or len(data) > _LONGEST_RUN_BY_CHANCE or numbers[0] > _FIRST_YEAR:
        return True
    raise _ambiguous(first, "counts up by ones")


def _ambiguous(first: ColumnProfile, pattern: str) -> InputError:
    detail = (
        f"Column '{first.name}' {pattern}, so it could hold the rows' labels or counts. "
        "Set 'first_column' to 'labels' or 'counts'."
    )
    return InputError("ambiguous_labels", detail, parameter="first_column", column=first.name)


def folded(label: str) -> str:
    """Without the case and punctuation that programs change when they write a header."""
    return re.sub(r"[\W_]+", "", label.casefold())


def _describes(data: Dataset, column: ColumnProfile) -> bool:
    """Words or identifiers, and not numbers with some words among them."""
    if words := len(rows_with_words(data, column)):
        return words == len(data) - data.table[column.name].null_count
    return column.role == "label"
