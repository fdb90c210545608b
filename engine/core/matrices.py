"""A dataset read as a matrix: of any shape, square, or of dissimilarities."""

from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.arrays import BoolMatrix, IntVector, Matrix
from engine.core.columns import ColumnParameter, usable
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.matrix_labels import (
    arranged,
    folded,
    is_named_as_labels,
    is_text,
    numbers_the_rows,
    rows_with_words,
)
from engine.core.profile import ColumnProfile
from engine.core.report import Notice

_CELLS = ColumnParameter("dataset", ["number"], many=True, automatic=True)
# Single precision or six printed digits, relative to a cell and to a typical cell.
_ROUND_OFF, _NEAR_ZERO = 1e-5, 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledMatrix:
    values: Matrix  # NaN where a cell is empty
    row_labels: list[str]
    column_labels: list[str]
    rows: IntVector  # each row's position in the dataset, from 1; 0 if it has none
    notices: list[Notice] = field(default_factory=list)

    def cell(self, row: int, column: int) -> str:
        value = self.values[row, column]
        content = "is empty" if np.isnan(value) else f"holds {value:.10g}"
        return f"row '{self.row_labels[row]}', column '{self.column_labels[column]}' {content}"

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


def read_matrix(data: Dataset, labelled: bool | None = None) -> LabelledMatrix:
    """The cells, with the first column as the row labels if it is `labelled`.

    Text there is always labels. If nothing is said, so are numbers that stand under a heading such
    as `id`, or count up by ones. Rows without labels are numbered.
    """
    columns, aside = arranged(data)
    detail = f"Left out {quoted(aside)}, which can only describe the rows."
    label, notices = None, [Notice(code="text_column", detail=detail)] * bool(aside)
    if columns:
        first = columns[0]
        if is_text(first) or (is_named_as_labels(first) if labelled is None else labelled):
            label = columns.pop(0).name
        elif labelled is None and numbers_the_rows(data, columns):
            label = columns.pop(0).name
            detail = f"Column '{label}' counts up by ones, and was taken as the rows' labels."
            notices.append(Notice(code="numbered_rows", detail=detail))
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
        notices=notices,
    )


def read_square(data: Dataset) -> LabelledMatrix:
    """A matrix whose columns stand for the same things as its rows, put in the rows' order."""
    return _in_row_order(_square(data))


def read_dissimilarities(data: Dataset) -> LabelledMatrix:
    """A symmetric matrix with a zero diagonal, and NaN for a pair given in neither triangle."""
    matrix = _in_row_order(_with_diagonal(_square(data, spare_row=True)))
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


def _numbers(data: Dataset, column: ColumnProfile) -> Matrix | float:
    if words := rows_with_words(data, column):
        row = int(data.rows[words[0]])
        raise InputError(
            "stray_value",
            f"A matrix holds numbers, but row {row} of column '{column.name}' has "
            f"'{data.table[column.name][words[0]]}'. Correct that cell or declare it missing.",
            column=column.name,
            row=row,
        )
    if column.stray or is_text(column):
        usable(column, _CELLS)
    return data.vector(column.name) if column.distinct else np.nan


def _square(data: Dataset, spare_row: bool = False) -> LabelledMatrix:
    """With a `spare_row`, labelled rows without a header may outnumber the columns by one."""
    columns, _ = arranged(data)
    labelled = bool(columns) and (len(columns) == len(data) + 1 or is_text(columns[0]))
    width = len(columns) - labelled
    spare_row = spare_row and labelled and _are_made_up([each.name for each in columns])
    if width not in (len(data), len(data) - spare_row):
        raise InputError(
            "not_square",
            f"A square matrix is needed, but there are {len(data):,} rows and "
            f"{width:,} columns of values. Give a column for each row.",
        )
    matrix = read_matrix(data, labelled)
    if labelled and columns[0].distinct:
        return matrix
    return replace(matrix, row_labels=matrix.column_labels)


def _are_made_up(labels: list[str]) -> bool:
    """As the columns of a file without a header are."""
    return labels == _made_up(len(labels))


def _made_up(count: int) -> list[str]:
    return [f"column{number + 1}" for number in range(count)]


def _in_row_order(matrix: LabelledMatrix) -> LabelledMatrix:
    for key in (str, str.casefold, folded):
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
    values, rows, columns = matrix.values, matrix.row_labels, matrix.column_labels
    if len(rows) > len(columns):
        # Its first row is a label alone, or its last, and a column is lacking at the other end.
        is_lower = bool(np.isnan(values[0]).all())
        labels, above, left = rows, (0, 0), (0, 1) if is_lower else (1, 0)
    elif _are_made_up(rows) and _lacks_diagonal(values):
        is_lower = bool(np.isnan(values[0, 1:]).all())
        labels, above = _made_up(len(rows) + 1), (1, 0) if is_lower else (0, 1)
        left = above[::-1]
    elif len(rows) < 2 or set(rows) == set(columns):
        return matrix
    elif rows[:-1] == columns[1:]:
        labels, above, left = [columns[0], *rows], (1, 0), (0, 1)
    elif rows[1:] == columns[:-1]:
        labels, above, left = [*rows, columns[-1]], (0, 1), (1, 0)
    else:
        return matrix
    return LabelledMatrix(
        values=np.pad(values, (above, left), constant_values=np.nan),
        row_labels=labels,
        column_labels=labels,
        rows=np.pad(matrix.rows, above),
    )


def _lacks_diagonal(values: Matrix) -> bool:
    """Whether one triangle is given, with an edge that is neither zeros nor self-similarities."""
    edge, given = values.diagonal(), ~np.isnan(values)
    if 2 * (edge > 0).sum() <= len(edge) or (np.triu(given, 1).any() and np.tril(given, -1).any()):
        return False
    if np.array_equal(values[:, 0], np.arange(len(values)) + 1):
        return False  # the objects' numbers
    # No correlation or covariance exceeds the geometric mean of its two cells on the diagonal.
    roots = np.sqrt(np.abs(edge))
    return bool((values > np.outer(roots, roots) * (1 + _ROUND_OFF)).any())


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
