"""The tables and charts of every factor method."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine.components.decomposition import Projection
from engine.components.model import DIMENSIONS
from engine.core.arrays import Vector
from engine.core.charts import Chart, category, figure, layer, panel, quantity
from engine.core.dimensions import by_dimension
from engine.core.report import Columns, Report, chart, table

_MOST_BARS = 30


class Spectrum(NamedTuple):
    eigenvalues: Vector
    total: float

    @property
    def shares(self) -> Vector:
        return np.maximum(self.eigenvalues, 0) / (self.total or np.inf)

    def columns(self) -> Columns:
        return {
            "dimension": np.arange(1, len(self.eigenvalues) + 1),
            "eigenvalue": self.eigenvalues,
            "share": self.shares,
            "cumulative_share": np.cumsum(self.shares),
        }

    def axis_titles(self, dimensions: Sequence[int] = (0, 1)) -> list[str]:
        shown = [at for at in dimensions if at < len(self.eigenvalues)]
        titles = [f"Dimension {at + 1} ({self.shares[at]:.1%})" for at in shown]
        return [*titles, "", ""][:2]

    def leading(self, whole: str) -> str:
        """A clause for a headline."""
        shares = self.shares[:2]
        first = "first two dimensions hold" if len(shares) == 2 else "one dimension holds"
        return f"The {first} {shares.sum():.1%} of {whole}"

    def chart(self, groups: Sequence[str] | None = None) -> Chart | None:
        if not len(self.eigenvalues):
            return None
        columns = {name: each[:_MOST_BARS] for name, each in self.columns().items()}
        colors: dict[str, Any] = {}
        if groups is not None:
            columns["group"], colors["color"] = groups[:_MOST_BARS], category("group")
        bars = layer(
            "bar",
            columns,
            x=category("dimension", "Dimension", axis={"labelAngle": 0}),
            y=quantity("share", "Share of inertia", zero=True, axis={"format": "%"}),
            **colors,
        )
        return figure(panel("Inertia by dimension", bars, height=240))


class Placed(NamedTuple):
    keys: Columns  # the columns that say which point a line is of
    points: Projection

    def coordinates(self) -> Columns:
        return {**self.keys, **by_dimension(self.points.coordinates)}

    def contributions(self) -> Columns:
        return {**self.keys, **by_dimension(self.points.contributions())}

    def squared_cosines(self) -> Columns | None:
        cosines = self.points.squared_cosines()
        return None if cosines is None else {**self.keys, **by_dimension(cosines)}


@dataclass(frozen=True, eq=False, kw_only=True)
class FactorReport(Report):
    @property
    @abstractmethod
    def spectrum(self) -> Spectrum: ...

    @property
    @abstractmethod
    def rows(self) -> Placed: ...

    @property
    @abstractmethod
    def columns(self) -> Placed: ...

    def eigenvalue_details(self) -> Columns:
        """More columns for table `eigenvalues`."""
        return {}

    @table("eigenvalues")
    def eigenvalues_table(self) -> Columns:
        """Every dimension's inertia, and its share of the total."""
        return {**self.spectrum.columns(), **self.eigenvalue_details()}

    @table("scores", data=DIMENSIONS)
    def scores_table(self) -> Columns:
        """Each row's coordinates. Another job can take this table as its dataset."""
        return self.rows.coordinates()

    @table("loadings", data=DIMENSIONS)
    def loadings_table(self) -> Columns:
        """The principal coordinates of each column or level."""
        return self.columns.coordinates()

    @table("contributions", data=DIMENSIONS)
    def contributions_table(self) -> Columns:
        """Each column's or level's share of each dimension; a dimension's shares sum to 1."""
        return self.columns.contributions()

    @table("squared_cosines", data=DIMENSIONS)
    def squared_cosines_table(self) -> Columns | None:
        """How much of each column or level each dimension shows, from 0 to 1."""
        return self.columns.squared_cosines()

    @table("row_contributions", data=DIMENSIONS)
    def row_contributions_table(self) -> Columns:
        """Each row's share of each dimension."""
        return self.rows.contributions()

    @chart("scree")
    def scree_chart(self) -> Chart | None:
        """Each dimension's share of the inertia."""
        return self.spectrum.chart()


class DistanceReport(FactorReport):
    """Of axes that divide up each row's distance from the centre."""

    @table("row_squared_cosines", data=DIMENSIONS)
    def row_squared_cosines_table(self) -> Columns | None:
        """How much of each row's distance from the centre each dimension shows."""
        return self.rows.squared_cosines()


class SupplementedReport(DistanceReport):
    @property
    @abstractmethod
    def supplementary(self) -> Placed | None: ...

    @table("supplementary", data=DIMENSIONS)
    def supplementary_table(self) -> Columns | None:
        """The coordinates and squared cosines of points that had no part in the axes."""
        if not (placed := self.supplementary):
            return None
        cosines = placed.points.squared_cosines()
        more = {} if cosines is None else by_dimension(cosines, "squared_cosine")
        return {**placed.coordinates(), **more}
