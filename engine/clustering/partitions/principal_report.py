"""What `principal_points` finds and reports."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.charts import cloud_chart, plane_chart
from engine.clustering.inputs import Cloud, Units
from engine.clustering.partitions.models import NearestCentre, Scores
from engine.clustering.report import centres_columns
from engine.core.arrays import Matrix, Vector
from engine.core.charts import ACCENT, Chart, figure, layer, panel, quantity
from engine.core.report import Columns, Notice, Report, Summary, chart, counted, table


@dataclass(frozen=True, eq=False, kw_only=True)
class PrincipalPoints:
    """Points, draws and squares are in units of `scale`, from `centre`."""

    centre: Vector
    scale: float
    points: Matrix
    shares: Vector
    within: float  # the mean squared distance to the nearest point
    total: float  # and to the mean
    exact: bool
    density: Matrix | None = None  # a line's values and their densities, to draw
    draws: Matrix | None = None  # of a multivariate distribution, to draw

    def rule(self, names: list[str]) -> NearestCentre:
        """Numbered by falling share; equal shares go from left to right."""
        order = np.lexsort((*self.points.T[::-1], -self.shares.round(6)))
        return NearestCentre(
            units=Units(
                columns=names, centre=self.centre.tolist(), scale=[self.scale] * len(names)
            ),
            centres=self.points,
            numbers=(*(np.argsort(order) + 1).tolist(), 0),
            unit=self.scale,
        )


class PrincipalSummary(Summary):
    points: list[float] | list[list[float]]
    """Rising; for several dimensions, each point's coordinates."""
    mean_squared_distance: float
    """From the nearest point."""
    explained: float
    """The share of the variance that the points keep."""
    exact: bool
    """Whether the points are the global optimum."""
    rows_used: int | None
    """Null for a distribution."""
    rows_dropped: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class PrincipalReport(Report):
    found: PrincipalPoints
    rule: NearestCentre
    cloud: Cloud | None = None
    scores: Scores | None = None

    def summary(self) -> PrincipalSummary:
        found, cloud = self.found, self.cloud
        points = self.rule.units.values(found.points[np.lexsort(found.points.T[::-1])])
        return PrincipalSummary(
            points=(points if points.shape[1] > 1 else points[:, 0]).tolist(),
            mean_squared_distance=found.within * found.scale * found.scale,
            explained=max(1 - found.within / found.total, 0),
            exact=found.exact,
            rows_used=len(cloud.rows) if cloud else None,
            rows_dropped=cloud.rows_dropped if cloud else None,
        )

    def headline(self) -> str:
        summary = self.summary()
        return (
            f"{summary.explained:.1%} of the variance is kept by "
            f"{counted(len(summary.points), 'principal point')}, at a mean squared distance of "
            f"{summary.mean_squared_distance:.4g}."
        )

    def warnings(self) -> list[Notice]:
        return self.cloud.notices if self.cloud else []

    def model(self) -> NearestCentre:
        return self.rule

    @table("points")
    def points_table(self) -> Columns:
        """The points, by falling share. A distribution's coordinates are x, or x1, x2, ..."""
        points = self.rule.units.values(self.found.points[np.argsort(self.rule.numbers[:-1])])
        return centres_columns(points, self.rule.units.columns)

    @table("clusters")
    def clusters_table(self) -> Columns:
        """The share of the probability that is nearest to each point; for data, also the rows."""
        order = np.argsort(self.rule.numbers[:-1])
        columns = {"cluster": np.arange(1, len(order) + 1)}
        if self.scores:
            columns["size"] = np.bincount(self.scores["cluster"] - 1, minlength=len(order))
        return {**columns, "share": self.found.shares[order]}

    @table("assignments", data=["cluster"])
    def assignments_table(self) -> Columns | None:
        """Each row's nearest point, if the points are those of a dataset."""
        return {"row": self.cloud.rows, **self.scores} if self.cloud and self.scores else None

    @chart("points")
    def points_chart(self) -> Chart:
        """The points under the density; or the rows, or draws, by their nearest point."""
        found, units = self.found, self.rule.units
        if self.cloud and self.scores:
            return cloud_chart(self.cloud, self.scores["cluster"])
        if found.draws is not None:
            cluster, numbers = self.rule.score(found.draws)["cluster"], np.arange(len(found.draws))
            return plane_chart(units.values(found.draws), cluster, numbers + 1, units.columns)
        assert found.density is not None
        x = quantity("x", "x")
        curve = layer(
            {"type": "area", "opacity": 0.3, "line": True},
            {"x": found.density[:, 0], "density": found.density[:, 1]},
            x=x,
            y=quantity("density", "Density", zero=True),
        )
        points = {"x": units.values(found.points)[:, 0], "share": found.shares}
        marks = layer({"type": "rule", "color": ACCENT, "strokeWidth": 2}, points, x=x)
        return figure(panel("Principal points", curve, marks))
