"""From number columns to the cloud of weighted points that a clustering works on."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.columns import many_columns
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import Method
from engine.core.profile import ColumnProfile, ColumnType, Profile
from engine.core.report import Notice
from engine.core.weights import WeightKind, weighted_rows, weights_column

FURTHEST = 1e100  # of a point: squares still add up without overflow
MOST_CLUSTERS = 1000
ClusterCount = Annotated[int, Field(ge=1, le=MOST_CLUSTERS)]
Clusters = ClusterCount | Annotated[list[ClusterCount], Field(min_length=1, max_length=100)]

_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|index|row)|.*[a-z]I[Dd]")
_SHORTEST_RUN = 10  # fewer consecutive whole numbers may well be measurements
_COLLINEAR = 1e-11  # the share of a column's variance that the earlier ones leave unexplained


def cluster_counts(clusters: int | Sequence[int]) -> list[int]:
    """The numbers of clusters to try, rising."""
    return [clusters] if isinstance(clusters, int) else sorted(set(clusters))


def calinski_harabasz(within: float, total: float, size: float, clusters: int) -> float:
    """Between over within sum of squares, each per degree of freedom; NaN where it has none."""
    if not 1 < clusters < size:
        return np.nan
    return (total - within) / within * (size - clusters) / (clusters - 1) if within else np.inf


class Units(BaseModel, frozen=True):
    """A point is (value - centre) / scale. A field for a `FittedModel`."""

    columns: list[str]
    centre: list[float]
    scale: list[float]

    def needs(self) -> dict[str, list[ColumnType]]:
        return {name: ["number"] for name in self.columns}

    def points(self, data: Dataset) -> Matrix:
        return self.convert(data.numbers(self.columns))

    def bounded_points(self, data: Dataset) -> Matrix:
        """For new rows, which may lie anywhere."""
        with np.errstate(over="ignore"):
            return self.points(data).clip(-FURTHEST, FURTHEST)

    def convert(self, values: Matrix) -> Matrix:
        """In place."""
        values -= self.centre
        values /= self.scale
        return values

    def values(self, points: Matrix) -> Matrix:
        return points * self.scale + self.centre


@dataclass(frozen=True, eq=False, kw_only=True)
class Cloud:
    points: Matrix  # (rows, columns): centred, with variance 1 in each column or in the widest
    weights: Vector  # as counts; see `weighted_rows`
    units: Units
    rows: IntVector
    rows_dropped: int
    notices: list[Notice]  # for the report's warnings

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    def unit(self, standardized: bool) -> float:
        """The length of 1 among the points: in the data's units, or deviations (divisor n - 1)."""
        if not standardized:
            return max(self.units.scale)
        return math.sqrt(1 - 1 / self.size) if self.size > 1 else 1.0


class NumbersMethod(Method):
    """A method on number columns. By default it takes no constant and no identifier."""

    columns: list[str] = many_columns(
        "By default every number column but constants and identifiers.", "number"
    )

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if self.columns:
            return method
        return method.model_copy(update={"columns": informative(method.columns, profile)})

    def rows_in_use(self, data: Dataset, at_least: int) -> tuple[Dataset, Vector]:
        """With their weights."""
        return weighted_rows(data, self.columns, None, "frequency", at_least)

    def cloud(
        self,
        data: Dataset,
        *,
        standardize: bool,
        full_rank: bool = False,
        clusters: int = 1,
        frame: Callable[[Matrix, Vector], tuple[Vector, Vector]] | None = None,
    ) -> Cloud:
        """`full_rank` refuses constant and collinear columns; `clusters`, too few distinct rows.

        `frame` gives centres and scales from the values and weights, in place of their moments.
        """
        if not self.columns:
            detail = "At least one number column is needed; name it in 'columns'."
            raise InputError("no_suitable_column", detail, parameter="columns")
        at_least = len(self.columns) + 1 if full_rank else 1
        data, weights = self.rows_in_use(data, at_least)
        values = data.numbers(self.columns)
        centre, deviation = moments(values, weights)
        constant = [self.columns[index] for index in np.flatnonzero(deviation == 0)]
        if constant and (full_rank or len(constant) == len(self.columns)):
            raise constant_columns(constant)
        scale = np.where(standardize & (deviation > 0), deviation, deviation.max())
        if frame:
            centre, scale = frame(values, weights)
        units = Units(columns=self.columns, centre=centre.tolist(), scale=scale.tolist())
        points = units.convert(values)
        if full_rank:
            require_full_rank(points, weights, self.columns)
        require_distinct(points, clusters)
        return Cloud(
            points=points,
            weights=weights,
            units=units,
            rows=data.rows,
            rows_dropped=data.rows_dropped,
            notices=column_notices(self.columns, constant, data.profile, self.reads(data.profile)),
        )


class CloudMethod(NumbersMethod):
    """The same, on rows that may have weights."""

    weights: str | None = weights_column()
    weight_kind: WeightKind = "sampling"

    def rows_in_use(self, data: Dataset, at_least: int) -> tuple[Dataset, Vector]:
        return weighted_rows(data, self.columns, self.weights, self.weight_kind, at_least)


def moments(values: Matrix, weights: Vector) -> tuple[Vector, Vector]:
    """Each column's mean and deviation (divisor n), exactly 0 if constant, whatever its size."""
    low, high = values.min(axis=0), values.max(axis=0)
    middle = np.where(high > low, low / 2 + high / 2, low)
    reach = np.where(high > middle, high - middle, 1)
    shares = weights / weights.sum()
    unit = values - middle
    unit /= reach
    mean = shares @ unit
    unit -= mean
    return middle + reach * mean, reach * np.sqrt(shares @ np.square(unit, out=unit))


def informative(names: Sequence[str], profile: Profile) -> list[str]:
    """Without constants and identifiers, unless there is nothing else."""
    varying = [name for name in names if profile.column(name).distinct > 1] or list(names)
    return [name for name in varying if not _identifies(profile.column(name), profile)] or varying


def column_notices(
    used: Sequence[str], constant: Sequence[str], profile: Profile, read: Collection[str]
) -> list[Notice]:
    """Name the constants and identifiers that are used, or that the default has left out."""
    read = set(read)
    unused = [
        column
        for column in profile.columns
        if (column.role, column.type) == ("data", "number")
        and column.distinct
        and column.name not in read
    ]
    flat = [column.name for column in unused if column.distinct == 1]
    naming = [column.name for column in unused if _identifies(column, profile)]
    if len(flat) + len(naming) < len(unused):
        flat, naming = [], []  # the columns were chosen by name
    kept = [name for name in used if _identifies(profile.column(name), profile)]
    findings = [
        ("constant_column", [*constant, *flat], "Constant, and so without a part in the result"),
        ("identifier_column", naming, "Left out as identifiers, unless named in 'columns'"),
        ("identifier_column", kept, "Used, though they seem only to number the rows"),
    ]
    return [
        Notice(code=code, detail=f"{finding}: {quoted(names)}.")
        for code, names, finding in findings
        if names
    ]


def constant_columns(names: Sequence[str]) -> InputError:
    detail = f"No two rows differ in {quoted(names)}; choose columns that vary."
    return InputError("constant_column", detail, parameter="columns", column=names[0])


def distinct_rows(points: Matrix, enough: int) -> int:
    """How many rows differ, counted no further than `enough`."""
    length = 4 * enough
    while (found := len(np.unique(points[:length], axis=0))) < enough and length < len(points):
        length *= 8
    return min(found, enough)


def require_distinct(points: Matrix, clusters: int, parameter: str = "clusters") -> None:
    if (found := distinct_rows(points, clusters)) < clusters:
        detail = f"Only {found} rows differ, too few for {clusters}; lower '{parameter}'."
        raise InputError("too_few_distinct_rows", detail, parameter=parameter)


def require_full_rank(points: Matrix, weights: Vector, names: Sequence[str]) -> None:
    """Of centred points."""
    scatter = (points.T * weights) @ points
    spread = np.sqrt(np.diag(scatter))
    left = scatter / spread / spread[:, None]
    for index, name in enumerate(names):
        if not left[index, index] > _COLLINEAR:
            slopes = np.linalg.solve(scatter[:index, :index], scatter[:index, index])
            parts = np.flatnonzero(np.abs(slopes) * spread[:index] > 1e-4 * spread[index]).tolist()
            detail = (
                f"Column '{name}' is a linear function of {quoted(names[each] for each in parts)}; "
                "leave one of them out of 'columns'."
            )
            raise InputError("collinear_column", detail, parameter="columns", column=name)
        left -= np.outer(left[index], left[index] / left[index, index])


def _identifies(column: ColumnProfile, profile: Profile) -> bool:
    low, high = column.minimum, column.maximum
    if low is None or high is None or column.distinct < max(profile.rows - column.missing, 3):
        return False
    running = high - low + 1 == column.distinct >= _SHORTEST_RUN
    return low % 1 == high % 1 == 0 and (running or bool(_IDENTIFIER_NAME.fullmatch(column.name)))
