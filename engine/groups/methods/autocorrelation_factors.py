"""Autocorrelation factors, and their control charts."""

from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from engine.clustering.inputs import Cloud, NumbersMethod
from engine.components.inputs import read_places
from engine.core.arrays import IntVector, Vector
from engine.core.columns import many_columns, one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.groups.effort import rotation_seconds
from engine.groups.lag_report import LagReport
from engine.groups.lags import Region, Timeline

Lag = Annotated[int, Field(ge=1, le=1_000_000)]


class Inputs(NamedTuple):
    cloud: Cloud
    layout: Timeline | Region


class AutocorrelationFactors(NumbersMethod):
    """Splits columns measured in time or space into factors that are uncorrelated at each point
    and across lags, from the smoothest to the roughest. In time it sets their control limits."""

    about: ClassVar[About] = About(
        name="autocorrelation_factors",
        title="Autocorrelation factors and control charts",
        question="Which separate signals drive my series, and when does one leave its range?",
        sources=["Krzanowski, sections 5.1.3 and 5.1.4"],
        example=Example("faithful"),
    )

    time: str | None = one_column(
        "When each row was measured. With neither this nor `coordinates`, rows are in time order.",
        "number",
        "date",
        default="none",
    )
    coordinates: list[str] = many_columns(
        "Where each row was measured, all in one unit.", "number", default="none"
    )
    lags: Lag | Annotated[list[Lag], Field(min_length=1, max_length=200)] = 1
    """In spacings. One gives Switzer's factors; several, their common components."""
    spacing: float | None = Field(default=None, gt=0)
    """The length of lag 1, in days for dates. By default the median wait between rows, or
    distance to the nearest place."""
    run_length: float = Field(default=370, ge=2, le=1e8)
    """The average number of rows to the first false alarm, on all the factors together."""

    @model_validator(mode="after")
    def _time_or_space(self) -> Self:
        if self.time and self.coordinates:
            raise ValueError("Give only one of 'time' and 'coordinates'.")
        return self

    @property
    def lag_list(self) -> list[int]:
        return [self.lags] if isinstance(self.lags, int) else sorted(set(self.lags))

    def cost(self, profile: Profile) -> Cost:
        rows, width, lags = profile.rows, len(self.columns), len(self.lag_list)
        pairs = min(float(rows) * max(self.lag_list[-1], 6) ** 2, 8e6) if self.coordinates else 0
        turning = rotation_seconds(lags, width) if lags > 1 else 3e-9 * width**3
        each = (lags + 2) * width * (2e-9 + 4e-11 * width) + 3e-8 * width + 2.5e-7
        each += 2e-6 * bool(self.coordinates)  # the searches of a tree
        # The control limits, and their chart.
        limits = 0 if self.coordinates else 5e-4 * width + 8e-6 * min(rows, 1000)
        return Cost(
            seconds=2.5e-3 + limits + rows * each + 1e-7 * pairs + turning,
            memory=2e7 + 8.0 * (rows * (6 * width + 40) + 8 * (lags + 1) * width**2 + 10 * pairs),
            remedy="Choose fewer columns or 'lags'.",
        )

    def check(self, data: Dataset) -> Inputs:
        given = data.rows
        data = data.complete(self.reads(data.profile), len(self.columns) + 2)
        cloud = self.cloud(data, standardize=True, full_rank=True)
        layout = self._region(data) if self.coordinates else self._timeline(data, given)
        for lag in self.lag_list if self.coordinates else [1, *self.lag_list]:
            if (count := layout.count(lag)) <= len(self.columns):
                detail = (
                    f"Lag {lag} joins only {count:.0f} pairs of rows at a spacing of "
                    f"{layout.spacing:.3g}, too few for {len(self.columns)} columns. Change 'lags' "
                    "or 'spacing'."
                )
                raise InputError("too_few_pairs", detail, parameter="lags")
        return Inputs(cloud, layout)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> LagReport:
        from engine.groups.autocorrelation import autocorrelation_factors
        from engine.groups.control import control_limit

        cloud, layout = inputs
        fit = autocorrelation_factors(cloud.points, layout, self.lag_list)
        limit = None
        if not self.coordinates:
            limit = control_limit(fit.persistence, self.run_length, len(cloud.rows))
        return LagReport(cloud=cloud, layout=layout, lags=self.lag_list, fit=fit, limit=limit)

    def _region(self, data: Dataset) -> Region:
        return Region.of(read_places(data, self.coordinates), self.lag_list[-1], self.spacing)

    def _timeline(self, data: Dataset, given: IntVector) -> Timeline:
        """Of the `given` rows an incomplete one is a gap; a row of another series is not."""
        if self.time:
            times, spacing = _times(data, self.time), self.spacing
        else:
            times, spacing = given.searchsorted(data.rows).astype(np.float64), self.spacing or 1
        order = np.argsort(times, kind="stable")
        waits = np.diff(times[order])
        if (tied := waits == 0).any():
            first, second = data.rows[order[tied.argmax() :][:2]].tolist()
            detail = (
                f"Rows {first} and {second} have the same '{self.time}'. Keep one row for each "
                "time, or analyse each series on its own."
            )
            raise InputError(
                "repeated_time", detail, parameter="time", column=self.time, row=second
            )
        # Every wait counts as a step at least, so lag 1 would still join neighbours.
        if spacing and spacing >= 2 * (usual := np.median(waits)):
            detail = (
                f"Rows are usually {usual:.3g} apart, too close for a 'spacing' of {spacing:.3g}. "
                "Leave it out, and raise 'lags' to compare rows further apart."
            )
            raise InputError("spacing_too_wide", detail, parameter="spacing")
        return Timeline.of(times, spacing)


def _times(data: Dataset, name: str) -> Vector:
    """Dates count in days from the first, so that short waits keep their digits."""
    if not pa.types.is_temporal(data.table[name].type):
        return data.vector(name)
    moments = data.table[name].to_numpy()
    return (moments - moments.min()) / np.timedelta64(1, "D")
