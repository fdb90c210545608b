"""A table of counts, read from a matrix or cross-tabulated from records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from engine.components.inputs import refuse_identifier, set_aside
from engine.core.arrays import BoolVector, IntVector, Matrix
from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.encoding import level_texts
from engine.core.errors import InputError, quoted
from engine.core.matrices import LabelledMatrix, read_matrix, read_square
from engine.core.matrix_labels import matrix_columns
from engine.core.method import Cost, Method
from engine.core.profile import Profile
from engine.core.report import Columns, Notice
from engine.core.weights import WeightKind, weighted_rows, weights_column

_LEAST_MASS = 1e-100  # whose square and reciprocal are still in range

BLANK_CELLS = Notice(
    code="blank_cells", detail="The table has no zeros, so its blank cells were read as zeros."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Counts:
    values: Matrix
    row_labels: list[str]
    column_labels: list[str]
    rows: IntVector | None  # positions in the dataset, if the table's rows are its rows
    records: int | None = None  # how many were cross-tabulated
    rows_dropped: int = 0
    notices: list[Notice] = field(default_factory=list)

    @property
    def total(self) -> float:
        return float(self.values.sum())

    @cached_property
    def is_sample(self) -> bool:
        """Whether the total is a sample size, as it is not for shares or amounts."""
        whole = self.total < 2**53 and np.array_equal(self.values, np.floor(self.values))
        return self.records is not None or whole

    @property
    def row_counts(self) -> dict[str, int]:
        used = len(self.values) if self.records is None else self.records
        return {"rows_used": used, "rows_dropped": self.rows_dropped}

    @property
    def row_keys(self) -> Columns:
        return ({} if self.rows is None else {"row": self.rows}) | {"label": self.row_labels}

    def transposed(self) -> Self:
        return replace(
            self,
            values=self.values.T,
            row_labels=self.column_labels,
            column_labels=self.row_labels,
            rows=None,
        )

    def part(self, rows: BoolVector, columns: BoolVector) -> Self:
        whole = rows.all() and columns.all()
        return replace(
            self,
            values=self.values if whole else self.values[np.ix_(rows, columns)],
            row_labels=_chosen(self.row_labels, rows),
            column_labels=_chosen(self.column_labels, columns),
            rows=None if self.rows is None else self.rows[rows],
        )

    def occupied(self) -> tuple[BoolVector, BoolVector]:
        """Which rows, and which columns, are not empty."""
        least = _LEAST_MASS * self.total
        return self.values.sum(axis=1) > least, self.values.sum(axis=0) > least

    def without_empty(self) -> Self:
        """With what is set aside named. At least 2 rows and 2 columns have to remain."""
        rows, columns = self.occupied()
        if min(rows.sum(), columns.sum()) < 2:
            detail = (
                f"The table needs 2 rows and 2 columns that are not empty, and has {rows.sum()} by "
                f"{columns.sum()}. For a row per case, set 'row_column' and 'column_column'."
            )
            raise InputError("table_too_small", detail)
        return replace(
            self.part(rows, columns),
            rows_dropped=self.rows_dropped + (0 if self.records else int((~rows).sum())),
            notices=[
                *self.notices,
                *set_aside("empty_row", "empty rows", _chosen(self.row_labels, ~rows)),
                *set_aside("empty_column", "empty columns", _chosen(self.column_labels, ~columns)),
            ],
        )


class TableMethod(Method):
    """A method on a matrix of counts whose first column holds the row labels, or on records."""

    row_column: str | None = one_column(
        "For a dataset of records, the category that makes the table's rows.", default="none"
    )
    column_column: str | None = one_column("And the one that makes its columns.", default="none")
    weights: str | None = weights_column()
    weight_kind: WeightKind = "sampling"
    first_column: Literal["labels", "counts"] | None = None
    """What a matrix's first column holds, if that is numbers. By default it is inferred."""

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        named = self.row_column, self.column_column
        if any([*named, self.weights]) and not all(named):
            raise ValueError("Records, weighted or not, need 'row_column' and 'column_column'.")
        return self

    def reads(self, profile: Profile) -> list[str]:
        return super().reads(profile) if self.row_column else matrix_columns(profile)

    def shape(self, profile: Profile) -> tuple[float, float]:
        if self.row_column and self.column_column:
            named = self.row_column, self.column_column
            rows, columns = (float(profile.column(name).distinct) for name in named)
            return rows, columns
        return float(profile.rows), float(len(matrix_columns(profile)))

    def table_cost(self, profile: Profile, seconds: float, cells: float, remedy: str) -> Cost:
        """That of reading the table, and of so much more work and memory."""
        columns = 0 if self.row_column else len(profile.columns)
        return Cost(
            seconds=2e-3 + 1e-5 * columns + profile.rows * (5e-8 + 1e-8 * columns) + seconds,
            memory=2e7 + 8.0 * (8 * profile.rows + cells),
            remedy=remedy,
        )

    def counts(self, data: Dataset, *, square: bool = False) -> Counts:
        """Empty rows and columns too. A `square` table has the same labels on both sides."""
        if not (self.row_column and self.column_column):
            labelled = self.first_column == "labels" if self.first_column else None
            return _of_matrix(read_square(data) if square else read_matrix(data, labelled), square)
        names = [data.profile.column(name).name for name in (self.row_column, self.column_column)]
        weights = self.weights and data.profile.column(self.weights).name
        counts = _of_records(data, names, weights, self.weight_kind)
        if not square:
            return counts
        labels = union([counts.row_labels, counts.column_labels])
        return laid_out(counts, labels, labels)


def union(lists: Sequence[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(label for labels in lists for label in labels))


def laid_out(counts: Counts, rows: list[str] | None, columns: list[str]) -> Counts:
    """Under these labels, which include its own, with zeros for the others."""

    def places(own: list[str], labels: list[str]) -> list[int]:
        position = {label: at for at, label in enumerate(labels)}
        return [position[label] for label in own]

    values = np.zeros((len(rows or counts.row_labels), len(columns)))
    down = places(counts.row_labels, rows) if rows else range(len(values))
    values[np.ix_(down, places(counts.column_labels, columns))] = counts.values
    return replace(
        counts, values=values, row_labels=rows or counts.row_labels, column_labels=columns
    )


def common_columns(tables: Sequence[Counts], parameter: str) -> list[str]:
    """Records may lack a category by chance; a matrix that lacks one is of something else."""
    labels = union([table.column_labels for table in tables])
    for table in tables:
        if table.records is None and len(table.column_labels) < len(labels):
            lacking = sorted(set(labels).difference(table.column_labels))
            detail = f"Only some of the tables have {quoted(lacking)}; give all the same labels."
            raise InputError("labels_differ", detail, parameter=parameter)
    return labels


def _chosen(labels: list[str], chosen: BoolVector) -> list[str]:
    return [labels[at] for at in np.flatnonzero(chosen).tolist()]


def _of_matrix(matrix: LabelledMatrix, square: bool) -> Counts:
    values, notices = matrix.values, list(matrix.notices)
    matrix.refuse(values < 0, "negative_count", "Counts cannot be negative", "Correct such cells.")
    if (blank := np.isnan(values)).any():
        inside = blank & ~blank.all(axis=0) & ~blank.all(axis=1, keepdims=True)
        # A pivot table leaves its zeros blank. Beside real zeros, a blank means something else.
        remedy = "Fill such cells in, with 0 if nothing was counted."
        matrix.refuse(
            inside & (values == 0).any(), "missing_count", "Every cell needs a count", remedy
        )
        notices += [BLANK_CELLS] * bool(inside.any())
        values = np.nan_to_num(values)
    if values.max() > 1e290:
        raise InputError("out_of_range", "The counts are too large to add up; rescale them.")
    if square and len(set(matrix.row_labels)) < len(values):
        twice = Counter(matrix.row_labels).most_common(1)[0][0]
        raise InputError(
            "repeated_label", f"Two rows are called '{twice}'; give each its own label."
        )
    return Counts(
        values=values,
        row_labels=matrix.row_labels,
        column_labels=matrix.row_labels if square else matrix.column_labels,
        rows=matrix.rows,
        notices=notices,
    )


def _of_records(data: Dataset, names: list[str], weights: str | None, kind: WeightKind) -> Counts:
    for name in names:
        refuse_identifier(data, name, most=data.profile.rows)
    used, counts = weighted_rows(data, names, weights, kind, 2)
    # Levels are those of all the records, so that the ones left without a count can be named.
    (down, rows), (across, columns) = (data.categories(name) for name in names)
    kept = np.isin(data.rows, used.rows) if len(used) < len(data) else slice(None)
    cells = np.bincount(down[kept] * len(columns) + across[kept], counts, len(rows) * len(columns))
    return Counts(
        values=cells.reshape(len(rows), len(columns)).astype(np.float64, copy=False),
        row_labels=level_texts(rows),
        column_labels=level_texts(columns),
        rows=None,
        records=len(used),
        rows_dropped=used.rows_dropped,
    )
