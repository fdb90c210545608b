"""Simultaneous component analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from engine.clustering.inputs import Units
from engine.components.declarations import Dimensions
from engine.components.factors import Spectrum
from engine.components.inputs import as_text
from engine.components.model import DIMENSIONS
from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.charts import Chart, category, figure, layer, panel, quantity
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.encoding import CategoryCoding
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.model import FittedModel
from engine.core.profile import ColumnType, Profile
from engine.core.report import Columns, Notice, Report, chart, counted, table
from engine.core.runner import Runner
from engine.groups.effort import ascent_seconds
from engine.groups.inputs import GroupedMethod, Groups
from engine.groups.moments import COLLINEAR, correlations_of, variances_of
from engine.groups.report import GroupCounts, levels_at, rows_by_group
from engine.groups.simultaneous import Constraint, Simultaneous, simultaneous_components

_MOST_BARS = 30


class Inputs(NamedTuple):
    groups: Groups
    covariances: Cube  # of each group's standard scores, with divisor n
    scales: Matrix  # (groups, columns): what those scores were divided by


class SimultaneousModel(FittedModel):
    data_columns: ClassVar[list[str]] = DIMENSIONS

    units: Units
    group: CategoryCoding
    means: np.ndarray
    coefficients: np.ndarray  # (groups, columns, dimensions)

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.units.needs() | {self.group.name: ["category", "number"]}

    def check(self, data: Dataset) -> None:
        self.group.codes(data)
        self.units.points(data)

    def predict(self, data: Dataset) -> Columns:
        return by_dimension(self.scores(self.units.points(data), self.group.codes(data)))

    def scores(self, points: Matrix, codes: IntVector) -> Matrix:
        scores = np.empty((len(points), self.coefficients.shape[2]))
        for code, (mean, coefficients) in enumerate(
            zip(self.means, self.coefficients, strict=True)
        ):
            rows = np.flatnonzero(codes == code)
            scores[rows] = (points[rows] - mean) @ coefficients
        return scores


class SimultaneousSummary(GroupCounts):
    dimensions: int
    explained: float
    """The share of the variation within groups that the components rebuild."""
    explained_separately: float
    """The share that each group's own principal components would: the most that any can."""
    starts: int
    starts_reaching_best: int


@dataclass(frozen=True, eq=False, kw_only=True)
class SimultaneousReport(Report):
    inputs: Inputs
    fit: Simultaneous
    group: str
    constraint: Constraint

    @property
    def groups(self) -> Groups:
        return self.inputs.groups

    @property
    def totals(self) -> Vector:
        return variances_of(self.inputs.covariances).sum(axis=1)

    @property
    def spectrum(self) -> Spectrum:
        shares = self.groups.grouped.shares * self.groups.unit**2
        return Spectrum(shares @ self.fit.gains, float(shares @ self.totals))

    def summary(self) -> SimultaneousSummary:
        shares = self.groups.grouped.shares
        return SimultaneousSummary(
            **self.groups.counted(),
            dimensions=self.fit.gains.shape[1],
            explained=self.spectrum.shares.sum(),
            explained_separately=float(shares @ self.fit.separate / (shares @ self.totals)),
            starts=self.fit.starts,
            starts_reaching_best=self.fit.reached,
        )

    def headline(self) -> str:
        found = self.summary()
        holding = f"{found.explained:.1%} of the variation within groups"
        if self.constraint == "none":
            return f"With {counted(found.dimensions, 'component')} each, the groups keep {holding}."
        return (
            f"With the same {self.constraint} for {counted(found.dimensions, 'component')}, the "
            f"groups keep {holding}, against {found.explained_separately:.1%} separately."
        )

    def warnings(self) -> list[Notice]:
        detail = "The fit was still improving at the last step; try fewer 'dimensions'."
        unsettled = [Notice(code="not_converged", detail=detail)] * (not self.fit.converged)
        return [*self.groups.cloud.notices, *unsettled]

    def model(self) -> SimultaneousModel:
        return SimultaneousModel(
            units=self.groups.cloud.units,
            group=CategoryCoding(name=self.group, levels=as_text(self.groups.levels)),
            means=self.groups.grouped.moments.means,
            coefficients=self.fit.weights / self.inputs.scales[..., None] * self.groups.unit,
        )

    @cached_property
    def scores(self) -> Matrix:
        return self.model().scores(self.groups.grouped.points, self.groups.grouped.codes)

    @table("eigenvalues")
    def eigenvalues_table(self) -> Columns:
        """The variance that each component rebuilds beyond the earlier ones."""
        return self.spectrum.columns()

    @table("groups")
    def groups_table(self) -> Columns:
        """The share of each group's variation that is rebuilt, and the most that could be."""
        return {
            "group": self.groups.levels,
            "size": np.bincount(self.groups.grouped.codes),
            "explained": self.fit.gains.sum(axis=1) / self.totals,
            "explained_separately": self.fit.separate / self.totals,
        }

    @table("scores", data=DIMENSIONS)
    def scores_table(self) -> Columns:
        """Each row's coordinates, about its own group's mean."""
        groups = levels_at(self.groups, self.groups.grouped.codes)
        return {"row": self.groups.cloud.rows, "group": groups, **by_dimension(self.scores)}

    @table("weights", data=DIMENSIONS)
    def weights_table(self) -> Columns:
        """What gives the scores from each group's centred, or standardised, columns."""
        return self._by_group(self.fit.weights)

    @table("pattern", data=DIMENSIONS)
    def pattern_table(self) -> Columns:
        """What rebuilds those columns from the scores."""
        return self._by_group(self.fit.patterns)

    @table("structure", data=DIMENSIONS)
    def structure_table(self) -> Columns:
        """The covariances of those columns with the scores."""
        return self._by_group(self.inputs.covariances @ self.fit.weights * self.groups.unit**2)

    @chart("explained")
    def explained_chart(self) -> Chart:
        """What the constraint costs each group."""
        names, groups = self.groups.names[:_MOST_BARS], self.groups_table()
        shares = np.r_[
            groups["explained"][: len(names)], groups["explained_separately"][: len(names)]
        ]
        fits = np.repeat(["This fit", "Separately"], len(names))
        bars = layer(
            "bar",
            {"group": names * 2, "fit": fits, "share": shares},
            x=quantity("share", "Share of the group's variation", zero=True, axis={"format": "%"}),
            y=category("group"),
            yOffset=category("fit"),
            color=category("fit"),
        )
        return figure(panel("Variation rebuilt", bars, height=36 * len(names)))

    @chart("rows")
    def rows_chart(self) -> Chart:
        """The rows on the first two components, each group about its own mean."""
        return rows_by_group(self.groups, self.scores, self.spectrum.axis_titles())

    def _by_group(self, matrices: Cube) -> Columns:
        return {**self.groups.by_column(), **by_dimension(np.vstack(list(matrices)))}


class SimultaneousComponents(GroupedMethod):
    """Finds components that mean the same in every group and rebuild as much as possible of the
    variation within each."""

    about: ClassVar[About] = About(
        name="simultaneous_components",
        title="Simultaneous components",
        question="Can one set of components summarise all my groups, and at what cost?",
        sources=["Krzanowski, section 5"],
        example=Example("iris", {"group": "Species"}),
    )

    constraint: Constraint = "weights"
    """What the groups share: the `weights` that give the scores, the `structure` (covariances of
    columns with scores), the `pattern` that rebuilds the columns, or `none`."""
    dimensions: Dimensions = 2
    standardize: bool = True
    """Give every column variance 1 within each group. Otherwise they are only centred there."""
    starts: int = Field(default=10, ge=1, le=10_000)
    """From how many sets of components to search for common weights or structure."""

    def cost(self, profile: Profile) -> Cost:
        rows, width, groups = self.shape(profile)
        dimensions = min(self.dimensions, width)
        starts = self.starts * (self.constraint in ("weights", "structure"))
        seconds = starts * (ascent_seconds(groups, width, dimensions) + 3e-10 * width**3)
        return self.moments_cost(
            profile, seconds + 1e-9 * rows * groups, 2 * rows * dimensions, "columns or 'starts'"
        )

    def check(self, data: Dataset) -> Inputs:
        groups = self.groups(data, standardize=self.standardize)
        dimensions = min(self.dimensions, len(self.columns))
        groups.require_rows(dimensions + 1, ", or lower 'dimensions'")
        if self.constraint == "structure":
            groups.require_full_rank(", or choose another 'constraint'")
        moments = groups.grouped.moments
        covariances = moments.covariances * (moments.freedom / moments.sizes)[:, None, None]
        correlations, scales = correlations_of(covariances), np.sqrt(variances_of(covariances))
        ranks = (np.linalg.eigvalsh(correlations) > COLLINEAR).sum(axis=1)
        if ranks.min() < dimensions:
            detail = (
                f"Group '{groups.names[ranks.argmin()]}' varies in only "
                f"{counted(ranks.min(), 'direction')}. Lower 'dimensions', or leave it out."
            )
            raise InputError("singular_covariance", detail, parameter="dimensions")
        if not self.standardize:
            return Inputs(groups, covariances, np.ones_like(scales))
        return Inputs(groups, correlations, np.where(scales > 0, scales, np.inf))

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> SimultaneousReport:
        fit = simultaneous_components(
            inputs.covariances,
            inputs.groups.grouped.shares,
            min(self.dimensions, len(self.columns)),
            self.constraint,
            self.starts,
            seed,
            runner,
        )
        return SimultaneousReport(
            inputs=inputs, fit=fit, group=self.group, constraint=self.constraint
        )
