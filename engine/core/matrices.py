"""A dataset read as a matrix: of any shape, square, or of dissimilarities."""

import re
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolMatrix, IntVector, Matrix
from engine.core.columns import ColumnParameter, usable
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.profile import ColumnProfile, Profile

_CELLS = ColumnParameter("dataset", ["number"], many=True, automatic=True)
_LABEL_HEADING = re.compile(r"|id|index|label|name|row|rownames|unnamed0|year")
# Single precision or six printed digits, relative to a cell and to a typical cell.
_ROUND_OFF, _NEAR_ZERO = 1e-5, 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledMatrix:
    values: Matrix  # NaN where a cell is empty
    row_labels: list[str]
    column_labels: list[str]
    rows: IntVector  # each row's position in the dataset, from 1; 0 if it has none

    def cell(self, row: int, column: int) -> str:
        return (
            f"row '{self.row_labels[row]}', column '{self.column_labels[column]}' "
            f"holds {self.values[row, column]:.10g}"
        )

    def refuse(self, faulty: BoolMatrix, code: str, rule: str, remedy: str) -> None:
        """Raise `InputError` if any cell is `faulty`, naming the first few."""
        if faulty.any():
            cells = _first_cells(faulty)
            raise self.error(
                code, f"{rule}, but {'; '.join(self.cell(*at) for at in cells)}. {remedy}", cells[0]
            )

    def error(self, code: str, detail: str, at: tuple[int, int]) -> InputError:
        row, column = int(self.rows[at[0]]), self.column_labels[at[1]]
        return InputError(code, detail, row=row or None, column=column)


def matrix_columns(profile: Profile) -> list[str]:
    """What a method that takes a matrix `reads`: the labels first, wherever they stand."""
    columns = [column for column in profile.columns if column.role in ("data", "label")]
    return [column.name for column in sorted(columns, key=lambda each: each.role != "label")]


def read_matrix(data: Dataset, labelled: bool | None = None) -> LabelledMatrix:
    """The cells, with the first column as the row labels if it is `labelled`.

    Text there is always labels. If nothing is said, so are numbers that count up by ones or stand
    under a heading such as `id`. Rows without labels are numbered.
    """
    columns = [data.profile.column(name) for name in matrix_columns(data.profile)]
    label = None
    if columns and _holds_labels(data, columns[0], labelled):
        label = columns.pop(0).name
    if not columns or not len(data):
        detail = "A matrix needs at least one row and one column of numbers beside its labels."
        raise InputError("empty_matrix", detail)
    by_column = np.empty((len(columns), len(data)))
    for cells, column in zip(by_column, columns, strict=True):
        cells[:] = _numbers(data, column)
    return LabelledMatrix(
        values=by_column.T,
        row_labels=data.labels(label),
        column_labels=[column.name for column in columns],
        rows=data.rows,
    )


def read_square(data: Dataset) -> LabelledMatrix:
    """A matrix whose columns stand for the same things as its rows, put in the rows' order."""
    return _in_row_order(_square(data))


def read_dissimilarities(data: Dataset) -> LabelledMatrix:
    """A symmetric matrix with a zero diagonal, and NaN for a pair given in neither triangle."""
    matrix = _in_row_order(_with_diagonal(_square(data)))
    values = matrix.values
    near_zero = _NEAR_ZERO * _typical(values)
    matrix.refuse(
        values < -near_zero,
        "negative_dissimilarity",
        "Dissimilarities cannot be negative",
        "Correct such cells, or leave them empty if they are missing.",
    )
    matrix.refuse(
        np.diag(values.diagonal() > near_zero),
        "nonzero_diagonal",
        "The diagonal must be zero or empty",
        "If these are similarities, subtract them from their maximum. If this is a triangle "
        "without its diagonal, add the diagonal's zeros, or label both its rows and its columns.",
    )
    np.fill_diagonal(values, 0)
    if not np.array_equal(values, values.T):
        values = _symmetrised(matrix, near_zero)
    values = values.T if np.isfortran(values) else values
    return replace(matrix, values=np.maximum(values, 0, out=values))


def _is_text(column: ColumnProfile) -> bool:
    return column.type != "number" and column.distinct > 0


def _holds_labels(data: Dataset, column: ColumnProfile, labelled: bool | None) -> bool:
    if _is_text(column) or labelled is not None:
        return _is_text(column) or bool(labelled)
    if (
        column.role == "label"
        or not column.distinct
        or _LABEL_HEADING.fullmatch(_folded(column.name))
    ):
        return True
    return len(data) > 2 and bool((np.diff(_numbers(data, column)) == 1).all())


def _numbers(data: Dataset, column: ColumnProfile) -> Matrix | float:
    if _is_text(column):
        texts = data.table[column.name].to_pylist()
        words = [at for at, text in enumerate(texts) if text and not _is_number(str(text))]
        if words:
            row = int(data.rows[words[0]])
            raise InputError(
                "stray_value",
                f"A matrix holds numbers, but row {row} of column '{column.name}' has "
                f"'{texts[words[0]]}'. Correct that cell or declare it missing.",
                column=column.name,
                row=row,
            )
    if column.stray or _is_text(column):
        usable(column, _CELLS)
    return data.vector(column.name) if column.distinct else np.nan


def _is_number(text: str) -> bool:
    return re.fullmatch(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", text, re.IGNORECASE) is not None


def _folded(label: str) -> str:
    """Without the case and punctuation that programs change when they write a header."""
    return re.sub(r"[\W_]+", "", label.casefold())


def _square(data: Dataset) -> LabelledMatrix:
    names = matrix_columns(data.profile)
    labelled = bool(names) and (
        len(names) == len(data) + 1 or _is_text(data.profile.column(names[0]))
    )
    if len(names) - labelled != len(data):
        raise InputError(
            "not_square",
            f"A square matrix is needed, but there are {len(data):,} rows and "
            f"{len(names) - labelled:,} columns of values. Give a column for each row.",
        )
    matrix = read_matrix(data, labelled)
    return matrix if labelled else replace(matrix, row_labels=matrix.column_labels)


def _in_row_order(matrix: LabelledMatrix) -> LabelledMatrix:
    for key in (str, str.casefold, _folded):
        rows, columns = list(map(key, matrix.row_labels)), list(map(key, matrix.column_labels))
        if rows == columns:
            return matrix
        position = {label: at for at, label in enumerate(columns)}
        if len(position) == len(columns) and sorted(rows) == sorted(columns):
            order = [position[label] for label in rows]
            labels = [matrix.column_labels[at] for at in order]
            return replace(matrix, values=matrix.values[:, order], column_labels=labels)
    # Headings such as V1, V2, ... or abbreviations say nothing against the order given.
    if all(row == column or row not in position for row, column in zip(rows, columns, strict=True)):
        return matrix
    unmatched = [
        label
        for label, key in zip(matrix.row_labels, rows, strict=True)
        if key not in position or rows.count(key) > 1
    ]
    raise InputError(
        "labels_differ",
        f"The columns are in another order than the rows, and rows {quoted(unmatched)} have no "
        "column of their own. Use the same labels on both sides, each once.",
    )


def _with_diagonal(matrix: LabelledMatrix) -> LabelledMatrix:
    """Restore the empty row and column of a triangle printed without them, as R prints one."""
    rows, columns = matrix.row_labels, matrix.column_labels
    if len(rows) < 2 or set(rows) == set(columns):
        return matrix
    if rows[:-1] == columns[1:]:
        labels, above, left = [columns[0], *rows], (1, 0), (0, 1)
    elif rows[1:] == columns[:-1]:
        labels, above, left = [*rows, columns[-1]], (0, 1), (1, 0)
    else:
        return matrix
    return LabelledMatrix(
        values=np.pad(matrix.values, (above, left), constant_values=np.nan),
        row_labels=labels,
        column_labels=labels,
        rows=np.pad(matrix.rows, above),
    )


def _typical(values: Matrix) -> float:
    sample = values[:: len(values) // 100 + 1]
    positive = sample[sample > 0]
    return float(np.median(positive)) if len(positive) else 0.0


def _symmetrised(matrix: LabelledMatrix, near_zero: float) -> Matrix:
    values = matrix.values
    for triangle in (np.tril(values), np.triu(values)):
        # Zeros across the whole of the other triangle only fill the space.
        if not (values - triangle > 0).any():
            return triangle + triangle.T
    mirrored = np.array(values.T, order="F" if np.isfortran(values) else "C")
    larger, smaller = np.fmax(values, mirrored), np.fmin(values, mirrored)
    gap = larger - smaller
    if (unequal := gap > _ROUND_OFF * larger + near_zero).any():
        cells = _first_cells(np.triu(unequal))
        pairs = "; ".join(f"{matrix.cell(i, j)} while {matrix.cell(j, i)}" for i, j in cells)
        detail = f"The matrix must be symmetric, but {pairs}. Correct it, or give one triangle."
        raise matrix.error("asymmetric_matrix", detail, cells[0])
    return smaller + gap / 2


def _first_cells(marked: BoolMatrix) -> list[tuple[int, int]]:
    return [divmod(at, marked.shape[1]) for at in np.flatnonzero(marked)[:3].tolist()]
