"""What the density methods find, and what they cost."""

import math
from dataclasses import dataclass

from engine.clustering.hierarchy.tree import Hierarchy, Leaves, scan_seconds
from engine.core.arrays import IntVector, Matrix, Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class DensityFit:
    """A row takes the label of the nearest anchor within `reach`, or else is noise."""

    labels: IntVector  # for each row
    anchors: Matrix
    anchor_labels: IntVector
    reach: float = math.inf
    bandwidth: float | None = None
    centres: Matrix | None = None  # each cluster's mode or mean
    reaches: Vector | None = None  # rising: the radii at which a sample of rows become core rows
    leaves: Leaves | None = None  # the subclusters that stood for the rows
    hierarchy: Hierarchy | None = None


def default_min_points(size: float, columns: int) -> int:
    """It grows with the sample, or the tails of large clusters would crumble into small ones."""
    wanted = min(max(2 * columns, 5, math.sqrt(size) / 2), 100)
    return max(round(min(wanted, size / 10)), 2)


def query_seconds(points: float, columns: int) -> float:
    """One search of the tree, which in many dimensions comes to every point."""
    # With more points, fewer lie at an edge of the cloud, beyond which there is nothing to search.
    inside = max(points / 3e4, 1) ** min(columns / 25, 0.5)
    visited = min(points, 150 * 1.3 ** min(columns, 60) * inside)
    return 5e-7 + scan_seconds(visited, columns)


def climb_seconds(points: float, columns: int) -> float:
    """From one start to its mode."""
    return points * (2.5e-8 + 1.3e-9 * columns)
