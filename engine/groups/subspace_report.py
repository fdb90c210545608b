"""What `compare_subspaces` reports."""

from dataclasses import dataclass

import numpy as np

from engine.components.model import DIMENSIONS
from engine.core.charts import MUTED, Chart, category, figure, layer, panel, quantity
from engine.core.dimensions import by_dimension, fixed_signs
from engine.core.errors import quoted
from engine.core.report import Columns, Notice, Report, chart, format_p_value, table
from engine.groups.calibration import TestSummary
from engine.groups.inputs import Groups
from engine.groups.report import levels_at
from engine.groups.subspaces import Subspaces, critical_angles, gamma_quantiles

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
