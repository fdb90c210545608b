"""The best division of one column into two clusters."""

import math

from engine.core.arrays import Vector
from engine.core.kernels import kernel, subroutine
from engine.search.axes.results import Split
from engine.search.axes.valleys import count_below, deepest_valley, extremes, knot_ranks

_HEAVY_TIE = 0.02  # of the rows
_FIRST_ROWS = 4096


def split_column(values: Vector, critical: float) -> Split:
    """Exact two-means, inside the deepest valley if its evidence exceeds `critical`.

    Least squares alone would cut through the wider of two unequal clusters.
    """
    # The first rows choose the direction, so that ties break alike when the sign changes.
    sign = 1.0 if values[(values[:_FIRST_ROWS] != values[0]).argmax()] >= values[0] else -1.0
    ordered = sign * values
    ordered.sort()
    untrusted = extremes(len(ordered))
    low, high = float(ordered[untrusted]), float(ordered[-1 - untrusted])
    trusted = min(sign * low, sign * high), max(sign * low, sign * high)
    if not 0 < high - low < math.inf:
        return Split(math.nan, 0.0, 0.0, *trusted, 0.0, 0.0)
    valley, start, end = deepest_valley(ordered, knot_ranks(len(ordered)), untrusted)
    start, end = _narrowed(ordered, start, end) if valley > critical else (low, high)
    if ordered[ordered.searchsorted(low, "right")] == high and _has_two_values(ordered):
        valley = math.inf
    last, separation, deviation, step = _two_means(ordered, low, high, start, end)
    below, above = sorted((sign * ordered.item(last), sign * ordered.item(last + 1)))
    cut = min(below + (above - below) / 2, math.nextafter(above, below))
    return Split(cut, separation, valley, *trusted, deviation, step)


@kernel()
def _narrowed(ordered: Vector, start: float, end: float) -> tuple[float, float]:
    """A valley that is mostly one empty gap is cut in that gap."""
    for row in range(count_below(ordered, start, False), count_below(ordered, end, True) - 1):
        gap = ordered[row + 1] - ordered[row]
        if 2 * gap > end - start:
            return ordered[row] + gap / 2, ordered[row] + gap / 2
    return start, end


def _has_two_values(ordered: Vector) -> bool:
    """But for one wild value at either end."""
    return ordered[ordered.searchsorted(ordered[1], "right")] == ordered[-2]


@subroutine(reorder=True)
def _scaled_moments(values: Vector, low: float, high: float, scale: float) -> tuple[float, float]:
    """The mean, and the sum of squares about it."""
    total, squares = 0.0, 0.0
    for row in range(len(values)):
        scaled = (min(max(values[row], low), high) - low) * scale
        total += scaled
        squares += scaled * scaled
    mean = total / len(values)
    return mean, squares - total * mean


@kernel()
def _two_means(
    ordered: Vector, low: float, high: float, start: float, end: float
) -> tuple[int, float, float, float]:
    """The lower cluster's last row, then the separation, deviation and step of a `Split`."""
    rows, scale = len(ordered), 1 / (high - low)
    mean, squares = _scaled_moments(ordered, low, high, scale)
    start, end = min(start, high), max(end, low)
    heavy = max(2.0, _HEAVY_TIE * rows)
    below, best, step = 0.0, 0, 0.0
    best_square, best_sizes = -1.0, 1.0  # a fraction, since each row would wait for a division
    run, last_run = 0, 0
    for row in range(rows - 1):
        value, following = ordered[row], ordered[row + 1]
        below += (min(max(value, low), high) - low) * scale - mean
        run += 1
        if following == value and row < rows - 2:
            continue
        if run >= heavy and last_run >= heavy:
            step = max(step, value - ordered[row - run])
        run, last_run = 0, run
        if low <= value < high and value <= end and following >= start:
            sizes = (row + 1.0) * (rows - row - 1.0)
            if below * below * best_sizes > best_square * sizes:
                best, best_square, best_sizes = row, below * below, sizes
    separation = min(1.0, best_square / best_sizes * rows / squares)
    return best, separation, math.sqrt(squares / rows) / scale, step
