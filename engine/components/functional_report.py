"""What `functional_components` reports and stores."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.components.model import DIMENSIONS, ComponentModel
from engine.components.report import ComponentReport, ComponentSummary
from engine.components.timelines import Timeline
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import Chart, category, figure, layer, panel, quantity, thinned
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns, chart, counted, table

_MOST_LINES, _MOST_TIMES = 4, 500


class FunctionalModel(FittedModel):
    """Where a subject has many rows, each of them gets the subject's scores."""

    takes_incomplete_rows: ClassVar[bool] = True
    data_columns: ClassVar[list[str]] = DIMENSIONS

    timeline: Timeline
    components: ComponentModel

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.timeline.needs()

    def check(self, data: Dataset) -> None:
        self.timeline.resample(data)

    def predict(self, data: Dataset) -> Columns:
        columns, _, subjects = self.timeline.resample(data)
        # A state that nobody was in at some time says nothing about that time.
        for coding in self.components.categories:
            states = columns[coding.name]
            columns[coding.name] = pc.if_else(
                pc.is_in(states, pa.array(coding.levels)), states, None
            )
        scores = self.components.predict(Dataset.of(pa.table(columns)))
        return {name: np.append(values, np.nan)[subjects] for name, values in scores.items()}


class FunctionalSummary(ComponentSummary):
    subjects: int
    """The number of curves or sequences."""
    times: int
    """How many common times the curves or sequences were read at."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionalReport(ComponentReport):
    timeline: Timeline
    rows_used: int

    def summary(self) -> FunctionalSummary:
        return FunctionalSummary(
            **dict(super().summary()) | {"rows_used": self.rows_used},
            subjects=len(self.sample.weights),
            times=len(self.timeline.times),
        )

    def headline(self) -> str:
        noun = "curve" if self.timeline.states is None else "sequence"
        whole = f"the variation among {counted(len(self.sample.weights), noun)}"
        return f"{self.spectrum.leading(whole)}."

    def model(self) -> FunctionalModel:  # type: ignore[override]
        components = ComponentModel.of(self.sample, self.fit, takes_missing_answers=True)
        return FunctionalModel(timeline=self.timeline, components=components)

    @table("functions", data=DIMENSIONS)
    def functions_table(self) -> Columns:
        """By time: for curves, what a score one deviation higher adds to the mean curve; for
        states, their squared correlation ratio with the score. `duration` is the time's weight."""
        timeline = self.timeline
        known = {"time": timeline.times, "duration": timeline.durations()}
        if timeline.states is None:
            known["mean"] = [
                self.sample.masses @ self.sample.data.vector(n) for n in timeline.names
            ]
        return known | by_dimension(self._functions())

    @chart("columns")
    def columns_chart(self) -> Chart:
        """The first dimensions over time, as in table `functions`."""
        kept = thinned(len(self.timeline.times), _MOST_TIMES)
        functions = self._functions()[kept, :_MOST_LINES]
        names = [self.spectrum.axis_titles([at])[0] for at in range(functions.shape[1])]
        curves = self.timeline.states is None
        lines = layer(
            "line",
            {
                "time": np.tile(np.array(self.timeline.times)[kept], len(names)),
                "value": functions.T.ravel(),
                "dimension": np.repeat(names, len(kept)),
            },
            x=quantity("time", "Time", axis={"format": "~g"}, scale={"nice": False}),
            y=quantity(
                "value", "Change in the curve" if curves else "η² with the state", zero=True
            ),
            color=category("dimension"),
        )
        return figure(panel("The dimensions over time", lines))

    def _functions(self) -> Matrix:
        functions = np.zeros((len(self.timeline.times), self.fit.scores.shape[1]))
        functions[varying_times(self.timeline, self.sample.names)] = (
            self.fit.covariances * self.fit.scaling.deviations[:, None]
            if self.timeline.states is None
            else self.associations
        )
        return functions


def varying_times(timeline: Timeline, names: list[str]) -> IntVector:
    return np.flatnonzero(np.isin(timeline.names, names))
