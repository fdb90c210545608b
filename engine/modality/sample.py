"""A column as the tests see it: sorted, tallied, centred, and with its recording step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolVector, IntVector, Vector

_NOISE, _CLEAR_OF_NOISE = 1e-10, 1e-5  # relative to the usual distance from the centre
_NEARLY_ALL_OBSERVATIONS, _MANY_VALUES = 0.9, 0.4
# Pooling at this width moves a critical bandwidth by about 1e-5 of itself.
_POOLS_IN_MIDDLE_HALF, _POOLS_A_BANDWIDTH = 4096, 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    values: Vector  # distinct and ascending, less `centre`
    counts: Vector
    centre: float  # the median observation, so that an offset costs no precision
    size: int
    step: float  # what the values were rounded to; 0 if none is repeated

    def inner_range(self, left_out: int) -> tuple[float, float]:
        """The extremes once this many observations are left out at each end."""
        left_out = min(left_out, (self.size - 1) // 2)
        first, last = (
            int(counts[: left_out + 1].cumsum().searchsorted(left_out, side="right"))
            for counts in (self.counts, self.counts[::-1])
        )
        return float(self.values[first]), float(self.values[-1 - last])

    def plain_bandwidth(self) -> float:
        """A rule of thumb, for when there is no critical bandwidth."""
        low, high = self.inner_range(self.size // 4)
        return max((high - low) * self.size**-0.2, _median_gap(self.values))

    def seen_at(self, bandwidth: float) -> tuple[Vector, Vector]:
        """The values and their counts, pooled if a kernel this wide cannot tell the difference."""
        if len(self.values) > _POOLS_IN_MIDDLE_HALF * 4:
            width, values, counts = self._pooled
            if bandwidth >= _POOLS_A_BANDWIDTH * width:
                return values, counts
        return self.values, self.counts

    @cached_property
    def _pooled(self) -> tuple[float, Vector, Vector]:
        quarter = len(self.values) // 4
        width = float(self.values[-quarter] - self.values[quarter]) / _POOLS_IN_MIDDLE_HALF
        with np.errstate(over="ignore"):
            pools = np.floor(self.values / width)
        starts = _starts(pools[1:] != pools[:-1])
        counts = np.add.reduceat(self.counts, starts)
        return width, np.add.reduceat(self.values * self.counts, starts) / counts, counts


def tally(observations: Vector) -> Sample:
    ordered = np.sort(observations)
    centre = float(ordered[len(ordered) // 2])
    values, counts = _merge(ordered - centre, np.ones(len(ordered)), 0.0)
    values, counts = _merge(values, counts, _arithmetic_noise(values))
    step = _recording_step(values, counts)
    return Sample(values=values, counts=counts, centre=centre, size=len(ordered), step=step)


def _arithmetic_noise(values: Vector) -> float:
    """The gap below which values differ only as 0.1 + 0.2 does from 0.3, if any do."""
    gaps, scale = np.diff(values), np.sort(np.abs(values))[len(values) // 2]
    real = gaps[gaps > _NOISE * scale]
    return _NOISE * scale if len(real) >= 2 and real.min() > _CLEAR_OF_NOISE * scale else 0.0


def _recording_step(values: Vector, counts: Vector) -> float:
    """The usual gap between neighbouring values, if repeats show that they were rounded.

    A common divisor would be lost to one stray value, or to a change of units followed by a second
    rounding, as when seconds are written as minutes with three decimals.
    """
    tied = counts > 1
    if len(values) < 2 or not tied.any():
        return 0.0
    if tied.sum() >= 3 and counts[tied].sum() >= _NEARLY_ALL_OBSERVATIONS * counts.sum():
        return _median_gap(values[tied])
    # With few repeats, most of the possible values are missing and the usual gap is too wide.
    return _median_gap(values) if tied.mean() >= _MANY_VALUES else float(np.diff(values).min())


def _median_gap(values: Vector) -> float:
    gaps = np.sort(np.diff(values))
    return float(gaps[(len(gaps) - 1) // 2])


def _merge(values: Vector, counts: Vector, within: float) -> tuple[Vector, Vector]:
    apart = values[1:] - values[:-1] > within
    if apart.all():
        return values, counts
    starts = _starts(apart)
    return values[starts], np.add.reduceat(counts, starts)


def _starts(apart: BoolVector) -> IntVector:
    return np.flatnonzero(np.concatenate([[True], apart]))
