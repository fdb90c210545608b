"""Critical angles between groups' principal components, and Schott's test."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from engine.components.model import DIMENSIONS
from engine.core.charts import MUTED, Chart, category, figure, layer, panel, quantity
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension, fixed_signs
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice, Report, chart, format_p_value, table
from engine.core.runner import Runner
from engine.groups.calibration import Replicates, TestSummary, likely_replicates, tail_factor
from engine.groups.effort import schott_seconds
from engine.groups.inputs import GroupedMethod, Groups, Standardize
from engine.groups.report import levels_at
from engine.groups.subspaces import Subspaces, compare_subspaces, critical_angles, gamma_quantiles

_MOST_BARS = 40


class SubspaceSummary(TestSummary):
    dimensions: int
    largest_angle: float
    """In degrees, between a direction of the consensus and any group's subspace."""
    similarity: float
    """The mean squared cosine of all those angles: 1 if the subspaces coincide."""


@dataclass(frozen=True, eq=False)
class SubspaceReport(Report):
    groups: Groups
    found: Subspaces

    def summary(self) -> SubspaceSummary:
        return SubspaceSummary(
            **self.groups.counted(),
            **self.found.test.fields(),
            dimensions=len(self.found.eigenvalues),
            largest_angle=np.degrees(self.found.angles.max()),
            similarity=self.found.eigenvalues.mean() / len(self.groups.levels),
        )

    def headline(self) -> str:
        p_value, dimensions = self.found.test.p_value, len(self.found.eigenvalues)
        finding = "finds no difference"
        if p_value <= 0.05:
            finding = "finds that they differ"
        elif self.found.crossed.any():
            finding = "is inconclusive, since components change places between groups"
        return (
            f"The groups' leading subspaces of dimension {dimensions} lie up to "
            f"{np.degrees(self.found.angles.max()):.1f}° from their consensus; Schott's test "
            f"{finding} ({format_p_value(p_value)})."
        )

    def warnings(self) -> list[Notice]:
        crossed = [self.groups.names[at] for at in np.flatnonzero(self.found.crossed)]
        detail = (
            f"In {quoted(crossed)}, a direction outside the pooled subspace varies more than one "
            "inside it. Schott's test cannot see such an exchange: go by the angles, or change "
            "'dimensions'."
        )
        exchanged = [Notice(code="components_exchanged", detail=detail)] * bool(crossed)
        return [*self.groups.cloud.notices, *exchanged, *self.found.test.notices()]

    @table("eigenvalues")
    def eigenvalues_table(self) -> Columns:
        """Each direction of the consensus: its squared cosines with the groups, summed."""
        values = self.found.eigenvalues
        shares = values / len(self.groups.levels)
        return {"dimension": np.arange(1, len(values) + 1), "eigenvalue": values, "share": shares}

    @table("consensus", data=DIMENSIONS)
    def consensus_table(self) -> Columns:
        """The orthogonal directions that lie closest to every group's subspace."""
        return {"label": self.groups.columns, **by_dimension(self.found.consensus)}

    @table("components", data=DIMENSIONS)
    def components_table(self) -> Columns:
        """Each group's own leading principal components."""
        return {
            **self.groups.by_column(),
            **by_dimension(np.vstack([basis * fixed_signs(basis) for basis in self.found.bases])),
        }

    @table("angles", data=DIMENSIONS)
    def angles_table(self) -> Columns:
        """In degrees, from each direction of the consensus to each group's subspace."""
        return {"group": self.groups.levels, **by_dimension(np.degrees(self.found.angles))}

    @table("critical_angles", data=DIMENSIONS)
    def critical_angles_table(self) -> Columns:
        """In degrees, between the subspaces of each two groups, from the least to the greatest."""
        bases = self.found.bases
        first, second = np.triu_indices(len(bases), 1)
        angles = [critical_angles(bases[at], bases[at + 1 :]) for at in range(len(bases) - 1)]
        return {
            "first": levels_at(self.groups, first),
            "second": levels_at(self.groups, second),
            **by_dimension(np.degrees(np.vstack(angles))),
        }

    @table("gamma")
    def gamma_table(self) -> Columns:
        """Each group's squared sines with the consensus, summed and multiplied by its degrees of
        freedom, beside the quantiles of a gamma law."""
        freedom = self.groups.grouped.moments.freedom
        distances = freedom * (np.sin(self.found.angles) ** 2).sum(axis=1)
        order = np.argsort(distances, kind="stable")
        return {
            "group": [self.groups.levels[at] for at in order],
            "distance": distances[order],
            "quantile": gamma_quantiles(distances[order]),
        }

    @chart("gamma")
    def gamma_chart(self) -> Chart:
        """With many groups, those that differ from the rest stand above the line."""
        columns = self.gamma_table()
        x = quantity("quantile", "Gamma quantile", zero=True)
        y = quantity("distance", "Squared distance from the consensus", zero=True)
        ends = [0, columns["quantile"][-1]]
        diagonal = {"quantile": ends, "distance": ends}
        furthest = {name: values[-3:] for name, values in columns.items()}
        text = {"type": "text", "align": "right", "dx": -7, "dy": -7}
        return figure(
            panel(
                "Gamma plot of the groups' subspaces",
                layer({"type": "line", "color": MUTED, "tooltip": None}, diagonal, x=x, y=y),
                layer({"type": "circle", "size": 60}, columns, x=x, y=y),
                layer(text, furthest, x=x, y=y, text=category("group")),
            )
        )

    @chart("angles")
    def angles_chart(self) -> Chart:
        """The angles between the consensus and the groups that lie furthest from it."""
        angles = np.degrees(self.found.angles)
        order = np.argsort(-angles.max(axis=1), kind="stable")[:_MOST_BARS]
        groups, dimensions = np.indices(angles[order].shape).reshape(2, -1)
        dots = layer(
            {"type": "circle", "size": 90},
            {
                "group": np.array(self.groups.names)[order][groups],
                "dimension": dimensions + 1,
                "angle": angles[order].ravel(),
            },
            x=quantity("angle", "Degrees", scale={"domain": [0, 90]}),
            y=category("group"),
            color=category("dimension", "Direction"),
        )
        return figure(panel("Angles from the consensus", dots, height=24 * len(order)))


class CompareSubspaces(GroupedMethod):
    """Measures the angles between the groups' first principal components, and tests whether they
    span one subspace."""

    about: ClassVar[About] = About(
        name="compare_subspaces",
        title="Compare groups' principal subspaces",
        question="Do my groups vary most in the same directions?",
        sources=["Krzanowski, sections 3 and 5.2"],
        example=Example("iris", {"group": "Species", "dimensions": 1}),
    )

    dimensions: int | None = Field(default=None, ge=1, le=1000)
    """How many of each group's components to compare. 2 by default, or 1 with two columns."""
    standardize: Standardize = False
    replicates: Replicates = None

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        default = 2 if len(method.columns) > 2 else 1
        return method.model_copy(update={"dimensions": self.dimensions or default})

    def cost(self, profile: Profile) -> Cost:
        rows, width, groups = self.shape(profile)
        dimensions = min(self.dimensions or 1, width)
        each, replicates = schott_seconds(groups, width, dimensions), self.replicates
        if replicates is None:
            replicates = likely_replicates(rows, groups, width, each)
        cells = 4 * (dimensions * (width - dimensions)) ** 2 + 2 * groups * dimensions * width**2
        seconds = (1 + replicates) * each + 1e-5 * groups**2
        return self.moments_cost(profile, seconds, cells, "columns, 'dimensions' or 'replicates'")

    def check(self, data: Dataset) -> Groups:
        groups = self.groups(data, standardize=self.standardize, fewest_columns=2)
        if (self.dimensions or 1) >= (width := len(self.columns)):
            detail = f"All {width} components span the whole space; set 'dimensions' below {width}."
            raise InputError("too_many_dimensions", detail, parameter="dimensions")
        groups.require_full_rank()
        return groups

    def run(self, inputs: Groups, seed: int, runner: Runner) -> SubspaceReport:
        moments, dimensions = inputs.grouped.moments, self.dimensions or 1
        tails = runner.once(lambda: tail_factor(inputs.grouped))
        found = compare_subspaces(moments, dimensions, self.replicates, seed, runner, tails=tails)
        return SubspaceReport(inputs, found)
