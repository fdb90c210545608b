"""What `common_components` reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.components.factors import Spectrum
from engine.components.model import DIMENSIONS
from engine.core.arrays import Cube, Matrix
from engine.core.charts import Chart, category, count, figure, layer, panel, quantity
from engine.core.dimensions import by_dimension
from engine.core.maps import Points, map_panel
from engine.core.report import Columns, Notice, chart, counted, format_p_value, table
from engine.groups import distances
from engine.groups.calibration import (
    TestSummary,
    chi_square_tail,
)
from engine.groups.moments import correlations_of, variances_of
from engine.groups.report import GroupedReport, levels_at

if TYPE_CHECKING:
    from engine.groups.common import CommonFit


class CommonSummary(TestSummary):
    common: int
    """The number of components that the groups share."""
    best_model: str
    """The level of Flury's hierarchy with the lowest AIC."""
    least_squares_criterion: float | None
    """The squared covariances between components, summed over the groups with their degrees of
    freedom as weights. Empty if that is beyond the range of a float."""
    starts: int
    starts_reaching_best: int


@dataclass(frozen=True, eq=False, kw_only=True)
class CommonReport(GroupedReport):
    fit: CommonFit

    @property
    def coefficients(self) -> Matrix:
        return self.fit.chosen.axes.T * self.groups.unit

    @cached_property
    def rotated(self) -> Cube:
        axes = self.fit.chosen.axes
        return axes @ self.groups.grouped.moments.covariances @ axes.T

    @property
    def spectrum(self) -> Spectrum:
        moments, square = self.groups.grouped.moments, self.groups.unit**2
        pooled = np.average(variances_of(self.rotated), axis=0, weights=moments.freedom)
        return Spectrum(pooled * square, np.trace(moments.pooled) * square)

    @property
    def best_model(self) -> str:
        return min(self.fit.hierarchy, key=lambda each: each.statistic + 2 * each.parameters).model

    def summary(self) -> CommonSummary:
        square = self.groups.unit**2
        criterion = self.fit.chosen.squares * square * square
        in_range = 0 < criterion < np.inf or not self.fit.chosen.squares
        return CommonSummary(
            **self.groups.counted(),
            **self.fit.test.fields(),
            common=len(self.fit.chosen.axes),
            best_model=self.best_model,
            least_squares_criterion=criterion if in_range else None,
            starts=self.fit.starts,
            starts_reaching_best=self.fit.reached,
        )

    def headline(self) -> str:
        test, (common, width) = self.fit.test, self.fit.chosen.axes.shape
        finding = "do not share" if test.p_value <= 0.05 else "may share"
        shared = f"all {width} principal components"
        return (
            f"The groups {finding} {shared if common == width else counted(common, 'component')} "
            f"(statistic {test.statistic:.2f} on {test.df} df, {format_p_value(test.p_value)}); "
            f"AIC prefers the model '{self.best_model}'."
        )

    def warnings(self) -> list[Notice]:
        detail = "The axes were still turning at the last step; some are poorly determined."
        unsettled = [Notice(code="not_converged", detail=detail)] * (not self.fit.chosen.converged)
        return [*super().warnings(), *unsettled, *self.fit.test.notices()]

    @table("variances", data=DIMENSIONS)
    def variances_table(self) -> Columns:
        """Each group's variance along each common component."""
        variances = variances_of(self.rotated) * self.groups.unit**2
        return {"group": self.groups.levels, **by_dimension(variances)}

    @table("correlations")
    def correlations_table(self) -> Columns:
        """The components' correlations within each group, which the model says are 0."""
        groups, first, second = np.nonzero(np.triu(np.ones_like(self.rotated), 1))
        return {
            "group": levels_at(self.groups, groups),
            "first": first + 1,
            "second": second + 1,
            "correlation": correlations_of(self.rotated)[groups, first, second],
        }

    @table("hierarchy")
    def hierarchy_table(self) -> Columns:
        """Each model against unrelated matrices, and (`step_`) against the next line's.

        P-values are from the chi-square law. AIC is the statistic plus twice the parameters.
        """
        models, statistics, parameters = map(np.array, zip(*self.fit.hierarchy, strict=True))
        df = parameters[-1] - parameters
        steps, step_df = np.maximum(-np.diff(statistics), 0), np.diff(parameters)
        return {
            "model": models.tolist(),
            "parameters": parameters,
            "statistic": statistics,
            "df": df,
            "p_value": [*chi_square_tail(statistics[:-1], df[:-1]), None],
            "aic": statistics + 2 * parameters,
            "step_statistic": [*steps, None],
            "step_df": [*step_df, None],
            "step_p_value": [*chi_square_tail(steps, step_df), None],
        }

    @cached_property
    def normals(self) -> tuple[Matrix, Matrix]:
        """The groups' means and variances when every axis is common."""
        moments, axes = self.groups.grouped.moments, self.fit.full.axes
        return moments.means @ axes.T, variances_of(axes @ moments.covariances @ axes.T)

    @cached_property
    def distances(self) -> dict[str, Matrix]:
        return {"matusita": distances.matusita(*self.normals), "rao": distances.rao(*self.normals)}

    @table("distances")
    def distances_table(self) -> Columns:
        """Between each two groups, in means and variances at once, with every axis common."""
        pairs = np.triu_indices(len(self.groups.levels), 1)
        return {
            "first": levels_at(self.groups, pairs[0]),
            "second": levels_at(self.groups, pairs[1]),
            "affinity": np.exp(-distances.bhattacharyya(*self.normals)[pairs]),
            **{name: matrix[pairs] for name, matrix in self.distances.items()},
        }

    @cached_property
    def maps(self) -> dict[str, Matrix]:
        return {key: distances.principal_coordinates(each) for key, each in self.distances.items()}

    @table("map", data=DIMENSIONS)
    def map_table(self) -> Columns:
        """The groups in a plane, by classical scaling of each distance."""
        return {
            "distance": [name for name in self.maps for _ in self.groups.levels],
            "group": self.groups.levels * len(self.maps),
            **by_dimension(np.vstack(list(self.maps.values()))),
        }

    @chart("map")
    def map_chart(self) -> Chart:
        """The groups by Matusita's distance, which is at most √2, and by Rao's."""
        return figure(
            *(
                map_panel(f"{name.title()}'s distance", [Points("Groups", self.groups.names, each)])
                for name, each in self.maps.items()
            )
        )

    @chart("variances")
    def variances_chart(self) -> Chart:
        """Each group's variance along the common components."""
        variances = variances_of(self.rotated) * self.groups.unit**2
        groups, dimensions = np.indices(variances.shape).reshape(2, -1)
        lines = layer(
            {"type": "line", "point": True},
            {
                "group": np.array(self.groups.names)[groups],
                "dimension": dimensions + 1,
                "variance": variances.ravel(),
            },
            x=count("dimension", "Common component"),
            y=quantity("variance", "Variance", scale={"type": "log"}),
            color=category("group"),
        )
        return figure(panel("Variances along the common components", lines))
