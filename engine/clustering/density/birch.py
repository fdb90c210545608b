"""BIRCH: condense the rows, cluster the subclusters, and put each row with the nearest centre."""

from collections.abc import Sequence

import numpy as np

from engine.clustering.density.dbscan import nearest_labels
from engine.clustering.density.results import DensityFit
from engine.clustering.hierarchy.cutting import ward_hierarchy
from engine.core.arrays import Matrix, Vector
from engine.core.runner import INLINE, Runner


def birch(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    subclusters: int = 2000,
    threshold: float = 0,
    runner: Runner = INLINE,
) -> DensityFit:
    """The subclusters are joined by Ward's criterion, each with the weight of its rows."""
    with runner.part(0.7):
        found = ward_hierarchy(points, weights, counts, subclusters, threshold, runner)
    own = np.arange(len(found.centres))
    labels = nearest_labels(found.centres, own, points, np.inf, runner)
    used, labels = np.unique(labels, return_inverse=True)
    return DensityFit(
        labels=labels,
        anchors=found.centres[used],
        anchor_labels=own[: len(used)],
        centres=found.centres[used],
        leaves=found.leaves,
        hierarchy=found,
    )
