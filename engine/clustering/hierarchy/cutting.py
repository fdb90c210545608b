"""Ward's tree of the rows, or of their subclusters, and its best cut."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.clustering.hierarchy.condensing import condense
from engine.clustering.hierarchy.tree import Hierarchy, Leaves, ward_seconds
from engine.clustering.hierarchy.ward import ward_tree
from engine.clustering.inputs import calinski_harabasz
from engine.clustering.partitions.nearest import centroids, own_distances
from engine.core.arrays import Matrix, Vector
from engine.core.runner import INLINE, Runner


def ward_hierarchy(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    most_leaves: int | None = None,
    threshold: float = 0,
    runner: Runner = INLINE,
) -> Hierarchy:
    """Rows are condensed first if they exceed `most_leaves`, or if there is a `threshold`."""
    leaves = Leaves(points, weights, np.arange(len(points)))
    most = most_leaves or len(points)
    if threshold or len(points) > most:
        leaves = runner.once(partial(condense, points, weights, most, threshold))
    grow = partial(ward_tree, leaves.points)
    (tree,) = runner.map(grow, [leaves.weights], seconds=ward_seconds(*leaves.points.shape))
    inside = weights @ own_distances(points, leaves.points, leaves.leaf_of)
    by_count = inside + np.cumsum(np.append(0, tree.losses))[::-1]
    counts = sorted({min(count, 1 + int(np.count_nonzero(tree.losses))) for count in counts})
    within, total, size = by_count[np.subtract(counts, 1)], float(by_count[0]), weights.sum()
    scores = np.array(
        [calinski_harabasz(each, total, size, k) for each, k in zip(within, counts, strict=True)]
    )
    chosen = int(np.nan_to_num(scores, nan=-1).argmax())
    labels = tree.cut(counts[chosen])
    return Hierarchy(
        leaves=leaves,
        tree=tree,
        total=total,
        counts=counts,
        within=within,
        scores=scores,
        chosen=chosen,
        labels=labels,
        centres=centroids(leaves.points, leaves.weights, labels, counts[chosen])[1],
    )
