"""What `central_partition` reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engine.clustering.central.model import CentralModel
from engine.clustering.central.problem import CentralPartition, Criterion, Problem
from engine.clustering.charts import cloud_chart, criterion_chart
from engine.clustering.groupings import totals
from engine.clustering.inputs import Cloud, calinski_harabasz
from engine.clustering.report import ClusteringReport, numbering
from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.charts import Chart, category, figure, layer, panel, quantity
from engine.core.encoding import CategoryCoding
from engine.core.report import Columns, Notice, RowCounts, chart, counted, table

_MOST_PROFILED = 100
_MOST_CLUSTERS, _MOST_LEVELS = 15, 40  # in the chart


class CentralSummary(RowCounts):
    clusters: int
    criterion: float
    """Condorcet: over the pairs of rows that share a cluster, the columns on which they agree less
    those on which they differ. Chi-square: the sum over the columns. Scalar product: the sum of the
    clusters' squared totals, on centred columns."""
    bound: float
    """No partition has a higher criterion."""
    exact: bool
    """Whether the criterion is proved to be the highest."""
    disagreements: float | None
    """Condorcet: over pairs of rows, the columns that join a separated pair or the reverse."""
    agreements: float | None
    """Condorcet: likewise, the columns that treat a pair as the partition does."""
    starts: int
    starts_reaching_best: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """The data as the criterion sees it: categories, or else a cloud."""

    rows: IntVector
    weights: Vector
    rows_dropped: int
    notices: list[Notice]
    codings: list[CategoryCoding]
    codes: IntMatrix | None = None
    cloud: Cloud | None = None
    unit: float = 1
    self_pairs: float = 0  # the weight of each row paired with itself, over its observed cells

    @property
    def levels(self) -> IntVector:
        return np.array([len(coding.levels) for coding in self.codings])


@dataclass(frozen=True, eq=False, kw_only=True)
class CentralReport(ClusteringReport):
    criterion: Criterion
    material: Material
    problem: Problem
    candidates: list[CentralPartition]

    def summary(self) -> CentralSummary:
        found, disagreements, agreements = self._found, None, None
        if self.criterion == "condorcet":
            whole = self.problem.sums(np.zeros(len(self.problem), dtype=np.int64), 1)
            whole = whole[: self._missing[-1] + 1]
            alike, observed = whole.ravel(), self._by_column(whole).ravel()
            disagreements = max(float(alike @ alike - found.score) / 2, 0)
            agreements = float(observed @ observed - self.material.self_pairs) / 2 - disagreements
        return CentralSummary(
            rows_used=len(self.rows),
            rows_dropped=self.material.rows_dropped,
            clusters=len(self._numbers) - 1,
            criterion=self._value(found.score),
            bound=self._value(found.bound),
            exact=found.exact,
            disagreements=disagreements,
            agreements=agreements,
            starts=found.starts,
            starts_reaching_best=found.reached,
        )

    def headline(self) -> str:
        summary = self.summary()
        found = (
            f"{counted(summary.clusters, 'cluster')} and a criterion of {summary.criterion:,.6g}"
        )
        if summary.exact:
            return f"The central partition has {found}, which is proved to be the highest."
        return f"The best partition found has {found}; none can exceed {summary.bound:,.6g}."

    def warnings(self) -> list[Notice]:
        detail = (
            f"The search holds {self._found.tabled:,} clusters, and rows that suit none of them "
            "were left alone. Some of those might form small clusters."
        )
        crowded = self._found.tabled < len(self._numbers) - 1
        return self.material.notices + [Notice(code="lone_rows", detail=detail)] * crowded

    def model(self) -> CentralModel:
        affinities, cloud = self._sums, self.material.cloud
        if self.criterion == "condorcet":
            compared = self._by_column(affinities)
            affinities = 2 * affinities - np.repeat(compared, self.material.levels + 1, axis=0)
            affinities[self._missing] = 0
        elif self.criterion == "chi_square":  # the chi-square distance to each centre, negated
            means, metric = affinities / self._sizes, self.problem.metric[:, None]
            lengths = np.repeat(
                self._by_column(metric * means**2), self.material.levels + 1, axis=0
            )
            affinities = np.where(metric > 0, 2 * metric * means - lengths, 0)
        return CentralModel(
            codings=self.material.codings,
            units=cloud.units if cloud else None,
            affinities=affinities,
            numbers=self._numbers[: self._found.tabled],
            least=0 if self.criterion == "condorcet" else -np.inf,
        )

    def memberships(self) -> Columns:
        return {"cluster": self._numbers[self._labels]}

    @table("profiles")
    def profiles_table(self) -> Columns | None:
        """For categories, the share of each level in each of the 100 largest clusters."""
        return self._profiles(_MOST_PROFILED)

    @table("candidates")
    def candidates_table(self) -> Columns | None:
        """For chi-square, each number of clusters that was tried."""
        if not self.problem.averaged:
            return None
        return {
            "clusters": [each.tabled for each in self.candidates],
            "criterion": [self._value(each.score) for each in self.candidates],
            "bound": [self._value(each.bound) for each in self.candidates],
            "calinski_harabasz": np.where(np.isfinite(self._indices), self._indices, np.nan),
        }

    @chart("clusters")
    def clusters_chart(self) -> Chart:
        """The largest clusters by their share of each level; for numbers, the rows by cluster."""
        if self.material.cloud:
            return cloud_chart(self.material.cloud, self.memberships()["cluster"])
        profiles = self._profiles(_MOST_CLUSTERS, _MOST_LEVELS)
        assert profiles
        traits = [*map("{}: {}".format, profiles["column"], profiles["level"], strict=True)]
        cells = layer(
            {"type": "rect", "stroke": "white"},
            {"cluster": profiles["cluster"], "trait": traits, "share": profiles["share"]},
            x=category("cluster", "Cluster", axis={"labelAngle": 0}),
            y=category("trait"),
            color=quantity("share", "Share", scale={"domain": [0, 1], "scheme": "blues"}),
        )
        width, height = 32 * max(profiles["cluster"][-1], 6), 16 * max(len(set(traits)), 6)
        return figure(panel("Levels in each cluster", cells, width=int(width), height=height))

    @chart("criterion")
    def candidates_chart(self) -> Chart | None:
        """For chi-square, Calinski and Harabasz's index of each number of clusters."""
        counts = [each.tabled for each in self.candidates]
        chosen = self.candidates.index(self._found)
        return criterion_chart(counts, self._indices, "Calinski-Harabasz", chosen)

    def _value(self, score: float) -> float:
        material = self.material
        if self.criterion == "condorcet":
            return (score - material.self_pairs) / 2
        if self.criterion == "chi_square":
            return float(max(score - len(material.codings), 0) * material.weights.sum())
        return score * material.unit * material.unit

    def _profiles(self, clusters: int, levels: int | None = None) -> dict[str, Any] | None:
        if self.material.cloud:
            return None
        codings = self.material.codings
        traits = [(each.name, level) for each in codings for level in [*each.levels, None]]
        shown = np.delete(np.arange(len(traits)), self._missing)[:levels]
        largest = np.argsort(self._numbers[: self._found.tabled])[:clusters]
        return {
            "cluster": np.repeat(self._numbers[largest], len(shown)),
            "column": [traits[trait][0] for trait in shown] * len(largest),
            "level": [traits[trait][1] for trait in shown] * len(largest),
            "share": (self._sums[np.ix_(shown, largest)] / self._sizes[largest]).T.ravel(),
        }

    def _by_column(self, by_level: Matrix) -> Matrix:
        return np.add.reduceat(by_level, self._missing - self.material.levels)

    @cached_property
    def _indices(self) -> Vector:
        ceiling, size = self.problem.ceiling, self.problem.weights.sum()
        total = ceiling - len(self.material.codings)
        within = [
            0 if each.tabled == len(self.problem) else ceiling - each.score
            for each in self.candidates
        ]
        return np.array(
            [
                calinski_harabasz(left, total, size, each.tabled)
                for left, each in zip(within, self.candidates, strict=True)
            ]
        )

    @cached_property
    def _found(self) -> CentralPartition:
        return self.candidates[int(np.nan_to_num(self._indices, nan=-1).argmax())]

    @cached_property
    def _labels(self) -> IntVector:
        return self._found.labels[self.problem.pattern_of]

    @cached_property
    def _numbers(self) -> IntVector:
        return numbering(self._labels, int(self._labels.max()) + 1, self.weights)

    @cached_property
    def _missing(self) -> IntVector:
        """Each column's last line among the levels."""
        return np.cumsum(self.material.levels + 1) - 1

    @cached_property
    def _sums(self) -> Matrix:
        """By level or number column, and by cluster in the table."""
        labels, tabled = self._found.labels, self._found.tabled
        sums = self.problem.sums(np.where(labels < tabled, labels, -1), tabled)
        return sums if self.material.cloud else sums[: self._missing[-1] + 1]

    @cached_property
    def _sizes(self) -> Vector:
        return totals(self._found.labels, self.problem.weights)[: self._found.tabled]
