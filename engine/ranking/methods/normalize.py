"""Columns on a common scale."""

from typing import ClassVar

from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.ranking.indices.declaration import Normalizing, Panel
from engine.ranking.indices.formulas import Scaling, fit_scalings
from engine.ranking.indices.normalize_report import NormalizeReport
from engine.ranking.periods import MOST_PERIODS


class Normalize(Normalizing):
    """Turns each column so that more is better and frees it of its unit, by any of the usual
    formulas. A formula that would reverse an order or divide by zero is refused."""

    about: ClassVar[About] = About(
        name="normalize",
        title="Normalisation",
        question="How do I put columns with different units and directions on one scale?",
        sources=["Zeliaś, formulas (10) to (21) and (29)", "Młodak, formula (6)"],
        example=Example(
            "wielkopolska_infrastructure", {"formula": "min_max", "destimulants": ["x6"]}
        ),
    )

    def cost(self, profile: Profile) -> Cost:
        rows, columns = profile.rows, len(self.columns)
        periods = min(profile.column(self.period).distinct, MOST_PERIODS) if self.period else 0
        weber = 3e-8 + 8e-11 * min(rows, columns)
        per_cell, copies = {"rank": (6e-8, 5), "weber": (weber, 8)}.get(self.formula, (2.5e-8, 4))
        return Cost(
            seconds=1.5e-3 + columns * (rows * per_cell + 1e-4 + 1.2e-5 * periods),
            memory=2e7 + 8.0 * (rows * (columns * copies + 10) + 60 * periods * columns),
            remedy="Choose fewer 'columns'.",
        )

    def check(self, data: Dataset) -> tuple[Panel, list[Scaling]]:
        """Only the fit itself shows whether it divides by zero."""
        objects = self.panel(data, required=[])
        rows, base = objects.data.rows, objects.base
        return objects, fit_scalings(self.indicators(), objects.columns, self.formula, rows, base)

    def run(
        self, inputs: tuple[Panel, list[Scaling]], seed: int, runner: Runner
    ) -> NormalizeReport:
        return NormalizeReport(*inputs)
