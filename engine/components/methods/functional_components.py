"""Components of curves and of sequences of states."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from engine.components.declarations import ColumnsMethod, refuse_shared, table_cost
from engine.components.functional_report import FunctionalReport, varying_times
from engine.components.inputs import Sample, may_be_codes, refuse_identifier, require_variances
from engine.components.timelines import Records, Timeline, read_times, states_in
from engine.core.columns import ColumnParameter, many_columns, one_column, usable
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import ColumnProfile, Profile
from engine.core.runner import Runner

_NUMBER = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?")  # a dash after a word is no minus
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d)?")


class Inputs(NamedTuple):
    sample: Sample
    timeline: Timeline
    rows_used: int


class FunctionalComponents(ColumnsMethod):
    """Finds the main ways in which curves, or sequences of states, differ over time. Give a row
    per subject and a column per time, or a row per observation with `subject`, `time` and `value`.
    Times need not be evenly spaced, nor the same for all subjects."""

    about: ClassVar[About] = About(
        name="functional_components",
        title="Components of curves and sequences",
        question="In which few ways do my curves, or sequences of states, differ?",
        sources=["Saporta, P7 and P8"],
        example=Example(
            "loire_wine",
            {"columns": ["Attack_intensity", "Aroma_intensity", "Aroma_persistency"]},
        ),
    )

    columns: list[str] = many_columns("A column for each time.", "number", "category")
    times: list[float] | None = None
    """Of the `columns`. By default the numbers or dates in their names, if those differ in
    nothing else; or else 1, 2, 3 and so on."""
    subject: str | None = one_column("Whose observation a row is.", default="none")
    time: str | None = one_column("When it was made.", "number", "date", default="none")
    value: str | None = one_column("What was observed.", "number", "category", default="none")
    kind: Literal["auto", "curves", "states"] = "auto"
    """By default numbers are curves and text is states."""
    points: int = Field(default=100, ge=2, le=5000)
    """With more different values of `time` than this, read off at this many, evenly spaced."""
    standardize: bool = False
    """Give curves variance 1 at every time, so that the criterion is of correlations."""

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        named = [self.subject, self.time, self.value]
        if any(named) and (not all(named) or self.columns or self.times):
            raise ValueError("Give all of 'subject', 'time' and 'value', or else 'columns'.")
        return self

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        update = {"columns": [], "label": self.label or self.subject} if self.subject else {}
        if self.kind == "auto":
            named = [self.value] if self.value else self.columns
            columns = [profile.column(name) for name in named] or [
                each for each in profile.columns if each.role == "data"
            ]
            categories = sum(map(self.is_category, columns))
            update["kind"] = "states" if 2 * categories > len(columns) else "curves"
        method = ColumnsMethod.resolved(self.model_copy(update=update), profile, reserved)
        for name in method._observed if method.kind == "curves" else []:
            role = "value" if self.value else "columns"
            usable(profile.column(name), ColumnParameter(role, ["number"], True, False))
            refuse_shared([name], method.categorical, "categorical")
        return method if self.subject else method.model_copy(update={"times": method._times()})

    def suits(self, column: ColumnProfile) -> bool:
        return may_be_codes(column) if self.kind == "states" else not self.is_category(column)

    def by_default(self, suited: list[str], profile: Profile) -> list[str]:
        """A time at which all agree is still a part of the period."""
        varying = set(super().by_default(suited, profile))
        return [name for name in suited if name in varying or profile.column(name).distinct == 1]

    def cost(self, profile: Profile) -> Cost:
        subjects, times = profile.rows, len(self.columns)
        if self.subject and self.time:
            subjects = profile.column(self.subject).distinct
            times = min(profile.column(self.time).distinct, self.points)
        states = max(profile.column(name).distinct for name in self._observed)
        numbers, levels = (times, []) if self.kind == "curves" else (0, [states] * times)
        cost = table_cost(subjects, numbers, levels, self.dimensions)
        cells, records = subjects * times, profile.rows * bool(self.subject)
        return Cost(
            seconds=cost.seconds + 2e-8 * cells + 3e-7 * records + 5e-5 * times,
            memory=cost.memory + 32.0 * cells + 130.0 * records,
            remedy="Lower 'points', or choose fewer 'columns' or states.",
        )

    def check(self, data: Dataset) -> Inputs:
        timeline = self._timeline(data)
        columns, firsts, subjects = timeline.resample(data)
        # What belongs to a subject, such as its weight, is taken from its first row.
        others = data.take(firsts)
        kept = filter(None, [self.label, self.weights, *self.supplementary])
        table = pa.table({name: others.table[name] for name in kept} | columns)
        sample = self.sample(replace(Dataset.of(table), rows=others.rows), timeline.names)
        if self.kind == "curves" and not self.standardize:
            require_variances(sample, sample.numbers)
        used = int(np.append(np.isin(others.rows, sample.data.rows), False)[subjects].sum())
        sample = replace(
            sample,
            data=replace(sample.data, rows_dropped=data.rows_dropped + len(data) - used),
            notices=[each for each in sample.notices if each.code == "empty_level"],
        )
        return Inputs(sample, timeline, used)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> FunctionalReport:
        from engine.components.principal import principal_components

        sample, timeline, used = inputs
        fit = principal_components(
            sample.variables,
            sample.weights,
            self.dimensions,
            standardize=self.standardize,
            importance=timeline.durations()[varying_times(timeline, sample.names)],
        )
        return FunctionalReport(sample=sample, fit=fit, timeline=timeline, rows_used=used)

    @property
    def _observed(self) -> list[str]:
        return [self.value] if self.value else self.columns

    def _times(self) -> list[float]:
        if len(self.columns) < 2:
            detail = "Name a column for each of at least 2 times, or 'subject', 'time' and 'value'."
            raise InputError("too_few_columns", detail, parameter="columns")
        if self.times is None:
            times = _times_in(self.columns)
            in_names = len(set(times)) == len(self.columns)
            return times if in_names else [1.0 + at for at in range(len(self.columns))]
        if not len(self.times) == len(set(self.times)) == len(self.columns):
            detail = f"'times' needs {len(self.columns)} different values, one for each column."
            raise InputError("times_differ", detail, parameter="times")
        return self.times

    def _timeline(self, data: Dataset) -> Timeline:
        states = None
        if self.kind == "states":
            for name in self._observed:
                refuse_identifier(data, name)
            states = states_in(data, self._observed)
        if not (self.subject and self.time and self.value):
            times, names = zip(*sorted(zip(self._times(), self.columns, strict=True)), strict=True)
            return Timeline(names=list(names), times=list(times), records=None, states=states)
        records = Records(subject=self.subject, time=self.time, value=self.value)
        grid = np.unique(
            read_times(data.complete([self.subject, self.time, self.value]), self.time)
        )
        if len(grid) < 2:
            detail = f"All observations have the same '{self.time}'; at least 2 times are needed."
            raise InputError("constant_column", detail, parameter="time", column=self.time)
        if len(grid) > self.points:
            grid = np.unique(np.linspace(grid[0], grid[-1], self.points))
        titles = [f"{self.time}={time!r}".removesuffix(".0") for time in grid.tolist()]
        return Timeline(names=titles, times=grid.tolist(), records=records, states=states)


def _times_in(names: Sequence[str]) -> list[float]:
    """None are taken from names such as "2 weeks" and "1 year", which may differ in their unit."""

    def parts(pattern: re.Pattern[str]) -> list[str]:
        frames = {pattern.sub("#", name).casefold().removesuffix("s") for name in names}
        found = [pattern.findall(name) for name in names]
        return [each[0] for each in found if len(each) == 1 == len(frames)]

    with suppress(ValueError):  # such as the season 2019-20
        if dates := parts(_DATE):
            return np.array(dates, dtype="datetime64[D]").astype(np.float64).tolist()
    return list(map(float, parts(_NUMBER)))
