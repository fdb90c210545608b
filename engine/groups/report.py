"""What the family's reports share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from engine.clustering.inputs import Cloud
from engine.components.charts import MOST_ROWS_DRAWN
from engine.components.decomposition import Projection
from engine.components.factors import FactorReport, Placed, Spectrum
from engine.components.model import DIMENSIONS, ComponentModel
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import COLORS, MUTED, Chart, figure, thinned
from engine.core.dimensions import by_dimension
from engine.core.maps import Points, map_panel
from engine.core.report import Columns, Notice, Report, RowCounts, chart, table
from engine.groups.inputs import Groups


class GroupCounts(RowCounts):
    groups: int


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearReport(FactorReport):
    """Scores that are the same combinations of the columns in every row."""

    cloud: Cloud

    @property
    @abstractmethod
    def coefficients(self) -> Matrix:
        """What gives the scores from the cloud's points."""

    def warnings(self) -> list[Notice]:
        return self.cloud.notices

    def projection(self) -> dict[str, Any]:
        """The fields of a `ComponentModel`."""
        return {
            "centres": np.array(self.cloud.units.centre),
            "deviations": np.array(self.cloud.units.scale),
            "shares": np.empty(0),
            "coefficients": self.coefficients,
            "numbers": self.cloud.units.columns,
            "categories": [],
            "missing_is_level": [],
            "rankings": [],
            "takes_missing_answers": False,
        }

    def row_keys(self) -> Columns:
        return {"row": self.cloud.rows}

    @cached_property
    def scores(self) -> Matrix:
        return (self.coefficients.T @ self.cloud.points.T).T

    @property
    def rows(self) -> Placed:
        masses = self.cloud.weights / self.cloud.size
        return Placed(self.row_keys(), Projection(self.scores, masses, None))

    @cached_property
    def columns(self) -> Placed:
        """Each column lies at its correlations with the scores."""
        points, masses = self.cloud.points, self.cloud.weights / self.cloud.size
        scores = self.scores / np.abs(self.scores).max(axis=0)
        scores /= np.sqrt(masses @ scores**2)
        deviations = np.sqrt(np.einsum("i,ij,ij->j", masses, points, points))
        ones = np.ones(len(deviations))
        found = points.T @ (scores * masses[:, None]) / np.where(deviations, deviations, 1)[:, None]
        return Placed({"label": self.cloud.units.columns}, Projection(found, ones, ones))

    @table("eigenvalues")
    def eigenvalues_table(self) -> Columns:
        """What each dimension has of the quantity that the method divides up, and its share."""
        return super().eigenvalues_table()

    @table("loadings", data=DIMENSIONS)
    def loadings_table(self) -> Columns:
        """Each column's correlations with the scores."""
        return super().loadings_table()

    @table("coefficients", data=DIMENSIONS)
    def coefficients_table(self) -> Columns:
        """What gives the scores from the centred columns, in their own units."""
        units = self.cloud.units
        return {"label": units.columns, **by_dimension((self.coefficients.T / units.scale).T)}


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredGroups(Report):
    """Rows that have both a group and scores."""

    groups: Groups

    @property
    @abstractmethod
    def spectrum(self) -> Spectrum: ...

    @cached_property
    @abstractmethod
    def scores(self) -> Matrix: ...

    def group_keys(self) -> Columns:
        groups = self.groups
        return {"row": groups.cloud.rows, "group": levels_at(groups, groups.grouped.codes)}

    @chart("rows")
    def rows_chart(self) -> Chart:
        """The rows' scores on the first two dimensions, by group."""
        return _rows_by_group(self.groups, self.scores, self.spectrum.axis_titles())


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupedReport(LinearReport, ScoredGroups):
    def model(self) -> ComponentModel:
        return ComponentModel(**self.projection())

    def row_keys(self) -> Columns:
        return self.group_keys()

    @table("centroids", data=DIMENSIONS)
    def centroids_table(self) -> Columns:
        """Each group's size and mean scores."""
        grouped = self.groups.grouped
        sums = np.array([np.bincount(grouped.codes, grouped.weights * s) for s in self.scores.T])
        sizes = np.bincount(grouped.codes)
        return {
            "group": self.groups.levels,
            "size": sizes,
            **by_dimension((sums / grouped.totals).T),
        }


def levels_at(groups: Groups, codes: IntVector) -> pa.Array:
    return pa.array(groups.levels).take(codes)


def _rows_by_group(groups: Groups, scores: Matrix, axis_titles: Sequence[str]) -> Chart:
    """The largest groups get a colour each. One dimension is drawn as a strip per group."""
    kept = np.array(thinned(len(scores), MOST_ROWS_DRAWN))
    codes, scores = groups.grouped.codes[kept], scores[kept]
    if scores.shape[1] == 1:
        height = (codes + 0.6 * (np.arange(len(kept)) * 0.618 % 1)) / len(groups.levels)
        scores = np.column_stack([scores, 0.4 * np.ptp(scores) * height])
    largest = np.sort(np.argsort(-groups.grouped.totals, kind="stable")[: len(COLORS)])
    shown = [(groups.names[at], codes == at, COLORS[i]) for i, at in enumerate(largest)]
    points = [
        Points(name, groups.cloud.rows[kept][chosen].astype(str).tolist(), scores[chosen], color)
        for name, chosen, color in [*shown, ("Other groups", ~np.isin(codes, largest), MUTED)]
    ]
    # Row numbers would bury the groups, so they are left to the tooltips.
    drawn = map_panel("Rows by group", points, axis_titles=axis_titles, labelled=False)
    if not axis_titles[1]:
        for each in drawn["layer"]:
            each["encoding"]["y"]["axis"] = None
    return figure(drawn)
