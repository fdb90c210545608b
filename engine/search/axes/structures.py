"""Groups of columns that agree, and whether a group holds clusters or is merely correlated."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.runner import checkpoint
from engine.core.simulation import stream
from engine.search.axes.results import Split, Structure
from engine.search.axes.splits import split_column

LEAST_AGREEMENT = 0.3  # that of two columns whose clusters are 1.5 deviations apart
_SAME_PARTITION = 0.6
_FARTHEST = 1e6  # deviations; only so that a wild value cannot overflow
_BLUR = 0.6  # of a recording step: enough to flatten the ripples of a lattice
_REWEIGHTINGS = 5
_SETTLED = 0.001  # of the rows
_LEAST_WITHIN = 0.01  # of a column's variance, so that a two-valued column's weight is finite

_Members = Sequence[tuple[Vector, Split]]


def agreeing_groups(links: Matrix) -> list[IntVector]:
    """Groups of two or more columns by average linkage, in the order of their first columns.

    Two sets that measure one partition with error agree with each other by the geometric mean of
    their own agreements. Sets that fall well short of that measure related partitions.
    """
    linked = np.flatnonzero((links >= LEAST_AGREEMENT).any(axis=1))
    if len(linked) < 2:
        return []
    merges = linkage(1 - squareform(links[linked[:, None], linked], checks=False), "average")
    members = {node: [column] for node, column in enumerate(linked.tolist())}
    within = dict.fromkeys(members, 0.0)
    finished = []
    for node, (left, right, distance, _) in enumerate(merges.tolist(), start=len(linked)):
        sides = [members.pop(int(child), []) for child in (left, right)]
        within[node] = max(1 - distance, 0.0)
        expected = math.sqrt(within[int(left)] * within[int(right)])
        if all(sides) and within[node] >= max(LEAST_AGREEMENT, _SAME_PARTITION * expected):
            members[node] = sides[0] + sides[1]
        else:
            finished += sides
    groups = sorted(sorted(group) for group in (*finished, *members.values()) if len(group) > 1)
    return [np.array(group) for group in groups]


def pooled_structure(
    columns: Sequence[Vector],
    splits: Sequence[Split],
    group: IntVector,
    phi: Matrix,
    *,
    proven: bool,
    critical: float,
) -> Structure | None:
    """The clusters in the sum of a group's standard scores, if `proven` or if it has a valley.

    Pooling sharpens clusters that overlap in every column, and leaves one mode as one mode.
    """
    within = phi[group[:, None], group]
    central = np.abs(within).sum(axis=1).argmax()
    # Pointing the score away from the first row makes it the same whatever the columns' signs.
    direction = -1 if columns[group[central]][0] > splits[group[central]].cut else 1
    signs = np.where(within[central] < 0, -direction, direction)
    members = [(columns[j], splits[j]) for j in group]
    score = _weighted_sum(members, signs, reach=_FARTHEST)
    split = tested = split_column(score, critical)
    if not proven and (step := sum(own.step / own.deviation for _, own in members)):
        blur = _BLUR * step * stream(0).standard_normal(len(score))
        tested = split_column(score + blur, critical)
    if math.isnan(split.cut) or not (proven or tested.valley > critical):
        return None
    upper = score > split.cut
    # Fitted weights would flatter the test, so they come after it.
    for _ in range(_REWEIGHTINGS):
        score = _weighted_sum(members, _discriminant(members, upper), reach=0)
        split, previous = split_column(score, critical), upper
        upper = score > split.cut
        if np.count_nonzero(upper != previous) <= _SETTLED * len(upper):
            break
    if 2 * np.count_nonzero(upper) > len(upper):
        upper, signs = ~upper, -signs
    smaller = np.packbits(upper).tobytes()
    return Structure(columns=group, signs=signs, smaller=smaller, separation=split.separation)


def _standard_scores(members: _Members, reach: float) -> Iterator[Vector]:
    """Each column in turn, in one buffer, held within `reach` deviations of its trusted range."""
    standard = np.empty(len(members[0][0]))
    for values, split in members:
        checkpoint()
        margin = reach * split.deviation
        values.clip(split.low - margin, split.high + margin, out=standard)
        standard -= split.cut
        standard *= 1 / split.deviation
        yield standard


def _weighted_sum(members: _Members, weights: Vector | IntVector, reach: float) -> Vector:
    total = np.zeros(len(members[0][0]))
    for standard, weight in zip(_standard_scores(members, reach), weights, strict=True):
        standard *= weight
        total += standard
    return total


def _discriminant(members: _Members, upper: BoolVector) -> Vector:
    """Fisher's weights for columns independent within clusters: the clearer count for more."""
    share = np.count_nonzero(upper) / len(upper)
    contrast = (upper - share) / (math.sqrt(share * (1 - share)) * len(upper))
    correlations = np.array([standard @ contrast for standard in _standard_scores(members, 0)])
    return correlations / np.maximum(1 - correlations**2, _LEAST_WITHIN)
