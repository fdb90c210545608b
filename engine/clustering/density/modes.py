"""Mode clusters: each row climbs a Gaussian estimate of the density (Bock, section 5)."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter

import numpy as np

from engine.clustering.density.boxes import build_boxes, nearest
from engine.clustering.density.climbing import climb
from engine.clustering.density.dbscan import components, nearest_labels, weighted_sample
from engine.clustering.density.results import DensityFit, climb_seconds
from engine.clustering.hierarchy.condensing import condense
from engine.clustering.hierarchy.tree import Leaves
from engine.clustering.report import NOISE
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner, spans

# Lengths are in bandwidths.
_ROUGH, _FINE = (3e-3, 150), (1e-6, 1000)  # the step at which a climb ends, and the most steps
_CELL, _SAME_MODE = 0.05, 0.1
_CLIMBERS = 64  # in a block
_SCOUTS = 400
_RATIO, _FINER, _COARSER = 1.25, 15, 12  # the ladder of bandwidths around the reference
_LASTING = 4  # rungs
_FEWEST_VALUES = 4  # no more distinct rows than this, much repeated, are kinds and not measurements


def mode_clusters(
    points: Matrix,
    weights: Vector,
    min_points: float,
    bandwidth: float | None = None,
    subclusters: int = 2000,
    runner: Runner = INLINE,
) -> DensityFit:
    """For points of about unit variance. A mode that draws under `min_points` of weight is noise.

    Beyond `subclusters` distinct rows, subclusters stand for them and each follows the nearest.
    """
    leaves = runner.once(partial(condense, points, weights, subclusters))
    if bandwidth is None:
        bandwidth = runner.once(partial(lasting_bandwidth, leaves, min_points))
    width = min(max(bandwidth, 1e-9), 1e9)  # beyond these, rounding decides the steps
    with runner.part(0.7):
        modes, mode_of = runner.once(partial(_modes, leaves, leaves.points, width, runner))
    basins = mode_of[leaves.leaf_of]
    if leaves.threshold:
        basins = nearest_labels(leaves.points, mode_of, points, np.inf, runner)
    real = np.bincount(basins, weights, len(modes)) >= min_points * (1 - 1e-9)
    labels = np.where(real, np.cumsum(real) - 1, NOISE)
    return DensityFit(
        labels=labels[basins],
        anchors=leaves.points,
        anchor_labels=labels[mode_of],
        bandwidth=bandwidth,
        centres=modes[real],
        leaves=leaves,
    )


def lasting_bandwidth(leaves: Leaves, min_points: float) -> float:
    """The finest set of modes that lasts over a wide range of bandwidths decides.

    The normal reference rule alone blurs many clusters together, and finds modes in a flat density.
    """
    boxes, size = build_boxes(leaves.points, leaves.weights), leaves.weights.sum()
    scouts = leaves.points[boxes.order[weighted_sample(boxes.weights, _SCOUTS)]]
    spread = np.clip(scouts, *np.quantile(scouts, [0.01, 0.99], axis=0)).std(axis=0)
    dimensions = max(int(np.count_nonzero(spread > 1e-12 * spread.max())), 1)
    factor = (4 / (dimensions + 4) / size) ** (1 / (dimensions + 6))
    reference = factor * np.sqrt(spread @ spread / dimensions) or 1.0
    distinct, spacing = len(boxes.order), 0.0
    if distinct > _FEWEST_VALUES or size < 10 * distinct:
        # Far under the distance to its neighbours, each row is a mode of its own.
        neighbours = min(max(min(2 * dimensions + 2, distinct // 10), 2), distinct)
        alike = boxes._replace(weights=np.ones(distinct))
        spacing = np.median(nearest(alike, scouts, enough=neighbours)[1]) ** 0.5
    reference = max(reference, spacing / 2)
    widths = reference * _RATIO ** np.arange(-_FINER, _COARSER)
    widths = widths[widths >= 0.3 * spacing]
    counts = _mode_counts(leaves, scouts, widths, max(min_points / size, 0.01))
    for count, group in groupby(zip(counts, widths, strict=True), itemgetter(0)):
        run = [width for _, width in group]
        if count and len(run) >= _LASTING:
            return float(max(reference, run[1]) if reference < run[-1] else run[len(run) // 2])
    return float(reference)


def _mode_counts(leaves: Leaves, scouts: Matrix, widths: Vector, least: float) -> Iterator[int]:
    """The modes that draw `least` of the scouts, or 0 if over a tenth are left; widths rise."""
    shares = np.full(len(scouts), 1 / len(scouts))
    for width in widths:
        if len(scouts) > 1:
            scouts, mode_of = _modes(leaves, scouts, width, INLINE)
            shares = np.bincount(mode_of, shares)
        real = shares[shares >= least]
        yield len(real) if real.sum() >= 0.9 else 0


def _modes(
    leaves: Leaves, starts: Matrix, width: float, runner: Runner
) -> tuple[Matrix, IntVector]:
    """The modes that these starts reach, and which each does."""
    support = build_boxes(leaves.points / width, leaves.weights)

    def climbed(places: Matrix, ending: tuple[float, int]) -> Matrix:
        ends = runner.map(
            lambda block: climb(support, places[block.start : block.stop], *ending),
            spans(len(places), _CLIMBERS),
            seconds=min(_CLIMBERS, len(places)) * climb_seconds(*leaves.points.shape),
        )
        return np.concatenate(ends)

    with runner.part(0.9):
        rough = climbed(starts / width, _ROUGH)
    cells = np.round(rough / _CELL)
    _, first, cell_of = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    # The nudge takes a climber off a saddle, where symmetric data would hold it.
    ends = climbed(
        rough[first] + 0.01 * np.cos(1 + np.arange(rough.shape[1])) / len(rough.T) ** 0.5, _FINE
    )
    mode_of = components(build_boxes(ends, np.ones(len(ends))), _SAME_MODE)
    return width * ends[np.unique(mode_of, return_index=True)[1]], mode_of[cell_of]
