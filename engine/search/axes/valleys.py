"""Evidence that a column's density falls and rises again.

If a density has one mode, no interval is sparser than both an interval to its left and one to its
right. The statistic is the largest, over such triples, of the smaller of the two log-likelihood
ratios. It looks at a few order statistics only, so its cost does not grow with the rows.
"""

import math
from functools import lru_cache

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.kernels import kernel, subroutine

_CELLS = 64
_WINDOWS = 6  # of 1, 2, 4, ... cells
_LEVEL = 0.01
_LEAST_DEPTH = 1.25  # peak over valley; with enough rows any ripple is significant
_FINEST_DETAIL = 0.2  # of the interquartile range


def extremes(rows: int) -> int:
    """How many values at each end are not trusted."""
    return max(1, rows // 200)


@lru_cache(maxsize=16)
def knot_ranks(rows: int) -> IntVector:
    """Symmetric ranks that bound the cells, closer in the tails, where small clusters lie."""
    first = extremes(rows) - 1
    shares = np.sin(np.linspace(0, np.pi / 2, _CELLS + 1)[: _CELLS // 2]) ** 2
    lower = first + np.round(shares * (rows - 1 - 2 * first)).astype(np.int64)
    lower = np.append(lower, (rows - 1) // 2)
    return np.union1d(lower, rows - 1 - lower)


def critical_valley(rows: int, tests: int) -> float:
    """What any of `tests` flat densities, the worst with one mode, exceeds 1% of the time.

    An exponential tail fitted to simulations, which `benchmarks.studies.axis_order` repeats.
    """
    return math.log(len(knot_ranks(rows))) / 4.3 * math.log(3 * tests / _LEVEL)


@subroutine()
def count_below(ordered: Vector, value: float, inclusive: bool) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < value or (inclusive and ordered[middle] == value):
            low = middle + 1
        else:
            high = middle
    return low


@subroutine()
def _untied_knots(ordered: Vector, ranks: IntVector, untrusted: int) -> Vector:
    """The order statistics, with tied values spread evenly halfway to their neighbours."""
    rows = len(ordered)
    round_off = 1e-12 * (ordered[rows - 1 - untrusted] - ordered[untrusted])
    knots = np.empty(len(ranks))
    for knot in range(len(ranks)):
        value = ordered[ranks[knot]]
        start = count_below(ordered, value - round_off, False)
        stop = count_below(ordered, value + round_off, True)
        knots[knot] = value
        if stop - start > 1:
            below = value - ordered[start - 1] if start > untrusted else 0.0
            above = ordered[stop] - value if stop < rows - untrusted else below
            below = below or above
            share = (ranks[knot] - start + 0.5) / (stop - start)
            knots[knot] += (share * (below + above) - below) / 2
    return knots


@subroutine()
def _contrast(dense: float, dense_width: float, sparse: float, sparse_width: float) -> float:
    """The log-likelihood ratio for one interval's being denser than another, from their counts."""
    if not dense * sparse_width > _LEAST_DEPTH * sparse * dense_width > 0:
        return 0.0
    pooled = (dense_width + sparse_width) / (dense + sparse)
    return dense * math.log(pooled * dense / dense_width) + sparse * math.log(
        pooled * sparse / sparse_width
    )


@subroutine()
def _scan(knots: Vector, ranks: IntVector, finest: float) -> tuple[float, int, int]:
    cells = len(knots) - 1
    # The densest window of each length that lies wholly before (0) or after (1) each knot.
    counts = np.empty((2, cells + 1, _WINDOWS))
    widths = np.empty((2, cells + 1, _WINDOWS))
    for side in range(2):
        for window in range(_WINDOWS):
            most, narrowest = 0.0, 1.0
            for passed in range(cells + 1):
                knot = cells - passed if side else passed
                if passed >= 1 << window:
                    other = knot + (1 << window) if side else knot - (1 << window)
                    count = float(abs(ranks[knot] - ranks[other]))
                    width = max(abs(knots[knot] - knots[other]), finest)
                    if count * narrowest > most * width:
                        most, narrowest = count, width
                counts[side, knot, window], widths[side, knot, window] = most, narrowest
    best, best_first, best_last = 0.0, 0, cells
    for window in range(_WINDOWS):
        for first in range(1, cells - (1 << window)):
            last = first + (1 << window)
            count, width = float(ranks[last] - ranks[first]), knots[last] - knots[first]
            weaker = math.inf if width >= finest else 0.0
            for side in range(2):
                if weaker > best:
                    knot, strongest = last if side else first, 0.0
                    for peak in range(_WINDOWS):
                        dense, dense_width = counts[side, knot, peak], widths[side, knot, peak]
                        strongest = max(strongest, _contrast(dense, dense_width, count, width))
                    weaker = min(weaker, strongest)
            if weaker > best:
                best, best_first, best_last = weaker, first, last
    return best, best_first, best_last


@kernel()
def deepest_valley(ordered: Vector, ranks: IntVector, untrusted: int) -> tuple[float, float, float]:
    """The statistic of a sorted column, and the values between which its valley lies.

    `ranks` and `untrusted` are the `knot_ranks` and `extremes` of its length.
    """
    rows, knots = len(ordered), _untied_knots(ordered, ranks, untrusted)
    # Narrower features come from values heaped on round numbers, which takes many rows to show.
    finest = min(_FINEST_DETAIL, rows / 250) * (ordered[-1 - rows // 4] - ordered[rows // 4])
    evidence, first, last = _scan(knots, ranks, finest)
    return evidence, ordered[ranks[first]], ordered[ranks[last]]
