"""The excess mass statistic, exactly.

E_k(level) is the most that k intervals can hold in excess of `level` times their length. The
statistic is the largest E_(k+1) - E_k over all levels. Both are convex and piecewise linear, so on
a range of levels the first lies under its chord and the second over its tangents, which bounds
their difference and lets a search discard almost every range.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Matrix, Vector
from engine.core.kernels import kernel, subroutine

TIE = 1e-7  # in observations: a smaller difference in excess mass is round-off


class Bars(NamedTuple):
    """Ascending distinct values, each with its observations spread over a bar of one `width`."""

    gaps: Vector  # from the bar before
    counts: Vector
    width: float


class Cut(NamedTuple):
    """The best intervals at one level."""

    level: float
    excess: float  # of as many intervals as the null has modes
    length: float  # of those intervals: minus the slope of `excess`
    excess_with_one_more: float


@kernel()
def make_bars(values: Vector, counts: Vector, width: float) -> Bars:
    gaps = np.zeros(len(values))
    for index in range(1, len(values)):
        gaps[index] = max(values[index] - values[index - 1] - width, 0.0)
    return Bars(gaps, counts, width)


@kernel()
def cut_at(bars: Bars, modes: int, level: float, before: Matrix) -> Cut:
    """Kadane's recurrence, once for each interval.

    Row i of `before` is left with the best excess and its length among the first i bars.
    """
    size, cost = len(bars.counts), level * bars.width
    for index in range(size):
        before[index, 0] = before[index, 1] = 0.0
    best = best_length = excess = length = 0.0
    for _ in range(modes + 1):
        excess, length = best, best_length
        best = best_length = run_length = 0.0
        run = -math.inf  # the best whose last interval ends at this bar
        for index in range(size):
            gap, fresh, fresh_length = bars.gaps[index], before[index, 0], before[index, 1]
            before[index, 0], before[index, 1] = best, best_length
            # Each step waits for the last, so all that can be is added up apart from `run`.
            gain = bars.counts[index] - cost
            longer, anew = run + (gain - level * gap), fresh + gain
            longer_length, anew_length = run_length + (gap + bars.width), fresh_length + bars.width
            run, run_length = max(longer, anew), longer_length if longer > anew else anew_length
            best_length = run_length if run > best else best_length
            best = max(best, run)
    return Cut(level, excess, length, best)


@subroutine()
def _isolating_level(bars: Bars) -> float:
    """A level from which no interval gains by holding two bars."""
    most, narrowest = 0.0, math.inf
    for index in range(len(bars.counts)):
        most = max(most, bars.counts[index])
        if bars.gaps[index] > 0:
            narrowest = min(narrowest, bars.gaps[index])
    return min(2 * most / (bars.width if bars.width > 0 else narrowest), 1e300)


@kernel()
def largest_difference(bars: Bars, modes: int, least: float, enough: float) -> tuple[float, float]:
    """The statistic in observations, and its level.

    The search ignores what is not above `least` and stops at `enough`, so with both at a threshold
    it only settles whether the statistic is above that.
    """
    before = np.empty((len(bars.counts), 2))
    low, high = (
        cut_at(bars, modes, 0.0, before),
        cut_at(bars, modes, _isolating_level(bars), before),
    )
    best, best_level = high.excess_with_one_more - high.excess, high.level
    pending = [(low, high)]
    while pending and best <= enough:
        low, high = pending.pop()
        # Where the tangents cross. If it is not between the levels, E_k is one line there.
        span = high.level - low.level
        ahead = (low.excess - high.excess - span * high.length) / (low.length - high.length)
        if not low.level < low.level + ahead < high.level:
            continue
        fall = low.excess_with_one_more - high.excess_with_one_more
        chord = low.excess_with_one_more - fall * (ahead / span)
        # The last interval adds no more than the average one does.
        bound = min(chord - (low.excess - ahead * low.length), low.excess / modes)
        if bound <= max(best + TIE / 10, least):
            continue
        middle = cut_at(bars, modes, low.level + ahead, before)
        if middle.excess_with_one_more - middle.excess > best:
            best, best_level = middle.excess_with_one_more - middle.excess, middle.level
        pending.append((low, middle))
        pending.append((middle, high))
    return (best, best_level) if best > TIE else (0.0, 0.0)


def best_intervals(bars: Bars, intervals: int, level: float) -> list[range]:
    """The bars of at most so many `intervals` that together hold the most excess, ascending."""
    before = np.empty((len(bars.counts), 2))
    found: list[range] = []
    end = len(bars.counts)
    best = cut_at(bars, intervals - 1, level, before).excess_with_one_more
    for left in reversed(range(intervals)):
        if best <= TIE:
            break
        end = int(np.searchsorted(before[:end, 0], best))
        cut_at(bars, left - 1, level, before)
        steps = bars.counts[:end] - level * (bars.width + np.append(bars.gaps[1:end], 0.0))
        start = int((before[:end, 0] + steps[::-1].cumsum()[::-1]).argmax())
        found.append(range(start, end))
        end, best = start, before[start, 0]
    return found[::-1]
