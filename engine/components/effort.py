"""Seconds of one core for the family's searches, for costs and for sharding alike."""

import math
from collections.abc import Sequence

HORST_STARTS = 10  # for each dimension


def horst_seconds(terms: float, rank: float) -> float:
    """One start."""
    return (10 + 15 * math.sqrt(rank)) * (1.2e-5 + 3e-10 * terms * rank)


def neighbours_seconds(rows: float, axes: int, columns: int, count: int) -> float:
    """To find and sum one row's edges. A tree is no better than a scan in many dimensions."""
    return count * (2e-7 + _edge_seconds(columns)) + _search_seconds(rows, axes)


def threshold_seconds(rows: float, axes: int, columns: int, degree: float) -> float:
    """The same, for a row that has so many others within the threshold."""
    return degree * (3e-8 + _edge_seconds(columns) / 2) + _search_seconds(rows, axes)


def share_within(distance: float, ranges: Sequence[float]) -> float:
    """Roughly, of the pairs of rows that are spread evenly over these ranges."""
    axes = len(ranges)
    # Of the cube that has the ball's volume.
    side = distance * math.sqrt(math.pi) / math.exp(math.lgamma(axes / 2 + 1) / max(axes, 1))
    return math.prod(side / length for length in ranges if length > side)


def _search_seconds(rows: float, axes: int) -> float:
    return min(6e-10 * rows * axes, 4e-7 * 1.7 ** min(axes, 40))


def _edge_seconds(columns: int) -> float:
    return columns * (1e-9 + 3e-11 * columns)
