"""The report and the stored model of latent classes."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from engine.clustering.mixtures.answers import Answers, code_answers, level_bounds
from engine.clustering.mixtures.layout import Components, Rules, tiled
from engine.clustering.mixtures.report import (
    MixtureModel,
    MixtureReport,
    MixtureSummary,
    memberships,
    ratio_chart,
)
from engine.clustering.mixtures.results import RatioTest
from engine.core.arrays import IntMatrix, Matrix
from engine.core.charts import MAIN, Chart, category, figure, layer, panel, quantity
from engine.core.dataset import Dataset
from engine.core.encoding import CategoryCoding
from engine.core.profile import ColumnType
from engine.core.report import Columns, Notice, chart, format_p_value, table

_MOST_LINES = 60


class ClassSummary(MixtureSummary):
    incomplete_rows: int
    """Rows that were used though some of their answers are missing."""
    statistic: float | None
    """Twice the gain in log-likelihood from one more class; null without `replicates`."""
    p_value: float | None
    """Of the test that `clusters` classes are enough."""
    monte_carlo_error: float | None


class ClassModel(MixtureModel):
    takes_incomplete_rows: ClassVar[bool] = True

    items: list[CategoryCoding]

    def needs(self) -> dict[str, list[ColumnType]]:
        return {item.name: ["category", "number", "date"] for item in self.items}

    def check(self, data: Dataset) -> None:
        code_answers(data, self.items)

    def predict(self, data: Dataset) -> Columns:
        posteriors = _posteriors(code_answers(data, self.items), self.items, self.components)
        return memberships(posteriors, np.array(self.numbers))


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassReport(MixtureReport):
    answers: Answers
    test: RatioTest | None

    def summary(self) -> ClassSummary:
        test, missing = self.test, self.answers.cells == 0
        return ClassSummary(
            **self.common_summary(),
            incomplete_rows=int(missing.any(axis=1).sum()),
            statistic=test.statistic if test else None,
            p_value=test.p_value if test else None,
            monte_carlo_error=test.monte_carlo_error if test else None,
        )

    def headline(self) -> str:
        best = self.best
        lead = "The best fit has" if len(self.candidates) > 1 else "Fitted"
        classes = f"{best.clusters} latent class{'es' * (best.clusters > 1)}"
        more = (
            f"; the test of one more gives {format_p_value(self.test.p_value)}" if self.test else ""
        )
        return f"{lead} {classes} (BIC {best.bic:,.1f}){more}."

    def warnings(self) -> list[Notice]:
        patterns = math.prod(len(item.levels) for item in self.answers.items)
        if self.best.parameters < patterns:
            return super().warnings()
        detail = (
            f"{self.best.parameters} parameters cannot be told from {patterns} possible patterns "
            "of answers, so other profiles fit as well. Lower 'clusters' or add items."
        )
        return [*super().warnings(), Notice(code="not_identified", detail=detail)]

    def model(self) -> ClassModel:
        return ClassModel(**self.stored(), items=self.answers.items)

    @table("profiles")
    def profiles_table(self) -> Columns:
        """The probability of each answer in each class; as text if the items' types differ."""
        items, levels, clusters = self.answers.items, self.answers.levels, self.best.clusters
        if len(set(map(type, levels))) > 1:
            levels = [level for item in items for level in item.levels]
        return {
            "cluster": np.arange(1, clusters + 1).repeat(len(levels)),
            "column": [item.name for item in items for _ in item.levels] * clusters,
            "level": levels * clusters,
            "probability": self._probabilities.ravel(),
        }

    @chart("profiles")
    def profiles_chart(self) -> Chart:
        """Each answer's probability by class; of many answers, those that differ most."""
        probabilities, shares = self._probabilities, self.fit.moments[self.order, 0]
        names = [f"{item.name}: {level}" for item in self.answers.items for level in item.levels]
        shown = np.sort(np.argsort(-np.ptp(probabilities, axis=0), kind="stable")[:_MOST_LINES])
        classes = [f"{number} ({share:.0%})" for number, share in enumerate(shares, start=1)]
        cells = layer(
            "rect",
            {
                "class": np.repeat(classes, len(shown)),
                "answer": [names[index] for index in shown] * len(classes),
                "probability": probabilities[:, shown].ravel(),
            },
            most=len(classes) * len(shown),
            x=category("class", "Class", axis={"orient": "top", "labelAngle": 0}),
            y=category("answer"),
            color=quantity(
                "probability",
                "Probability",
                scale={"domain": [0, 1], "range": ["white", MAIN], "interpolate": "rgb"},
            ),
        )
        title = "Answers by class"
        return figure(panel(title, cells, width=70 * len(classes), height=15 * len(shown)))

    @chart("null_distribution")
    def null_distribution(self) -> Chart | None:
        """The gain from one more class in samples drawn from the fit, and in the data."""
        return ratio_chart(self.test) if self.test else None

    def _score(self) -> Matrix:
        return _posteriors(self.answers.cells, self.answers.items, self.fit.components)

    @property
    def _probabilities(self) -> Matrix:
        return np.exp(self.fit.components.centres[self.order, 1:])


def _posteriors(cells: IntMatrix, items: list[CategoryCoding], components: Components) -> Matrix:
    from engine.clustering.mixtures.em import posteriors

    rules = Rules(level_bounds(items), np.zeros(0))
    return posteriors(tiled(cells, np.ones(len(cells))), rules, components)
