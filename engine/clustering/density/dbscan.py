"""DBSCAN in linear memory: no neighbourhood is ever stored."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from engine.clustering.density.boxes import (
    DEPTH,
    LEAF,
    Boxes,
    box_squares,
    build_boxes,
    crowded,
    nearest,
)
from engine.clustering.density.results import DensityFit, query_seconds
from engine.clustering.distances import squares_to
from engine.clustering.report import NOISE
from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import INLINE, Runner, checkpoint, spans

_SLACK = 1e-9  # relative, so that a row at exactly the radius, or exactly enough weight, counts
_SAMPLE = 1000
_ROOM = 3  # times the volume at the knee, where thin parts of a cluster still break by chance
_FEWEST_STEPS = 4  # of a rounded measurement; fewer values are taken for kinds
_BLOCK_SECONDS = 0.2
_PATIENCE = 16  # leaves that a point scans in the first pass
_MOST_LINK_BLOCKS = 16  # each may return a link for every core row


def dbscan(
    points: Matrix,
    weights: Vector,
    min_points: float,
    radius: float | None = None,
    runner: Runner = INLINE,
) -> DensityFit:
    """Core rows have `min_points` of weight within the radius, their own included.

    Those within it of each other share a cluster, and other rows join their nearest core row.
    """
    enough = min_points * (1 - _SLACK)
    with runner.part(0.3):
        core, radius, reaches = runner.once(
            partial(_core_rows, points, weights, enough, radius, runner)
        )
    labels, anchors = np.full(len(points), NOISE), points[core]
    if len(anchors):
        boxes = build_boxes(anchors, weights[core])
        with runner.part(0.7):
            labels[core] = runner.once(partial(components, boxes, radius, runner))
        labels[~core] = nearest_labels(anchors, labels[core], points[~core], radius, runner)
    return DensityFit(
        labels=labels,
        anchors=anchors,
        anchor_labels=labels[core],
        reach=radius,
        reaches=reaches,
    )


def components(boxes: Boxes, radius: float, runner: Runner = INLINE) -> IntVector:
    """For each point, the number of the set that steps within the radius connect."""
    size, seconds = len(boxes.order), _seconds(boxes)
    step = 1 + int(_BLOCK_SECONDS / seconds)

    def link(points: IntVector, parents: IntVector, patience: int) -> tuple[IntVector, IntVector]:
        """The new parents, and the points that ran out of patience."""
        parents, united = parents.copy(), np.zeros(len(boxes.held), dtype=np.bool_)
        scratch = np.empty(len(boxes.columns)), np.empty(DEPTH, dtype=np.int64), np.empty(LEAF)
        cut = np.zeros(size, dtype=np.bool_)
        for span in spans(len(points), step):
            checkpoint()
            some = points[span.start : span.stop]
            _link(boxes, _square(radius), some, patience, parents, united, cut, *scratch)
        return parents, np.flatnonzero(cut)

    # A block is quick only if it knows which points the others connect, so most links come first.
    known, left = runner.once(lambda: link(np.arange(size), np.arange(size), _PATIENCE))

    def finish(block: range) -> tuple[IntVector, IntVector]:
        parents = link(left[block.start : block.stop], known, size)[0]
        moved = np.flatnonzero(parents != known)
        return moved, parents[moved]

    blocks = spans(len(left), max(step, 1 + len(left) // _MOST_LINK_BLOCKS))
    found = runner.map(finish, blocks, seconds=[seconds * len(block) for block in blocks])
    parents = np.arange(size)
    for links in [(np.arange(size), known), *found]:
        _unite_all(parents, *links)
    labels = np.empty(size, dtype=np.int64)
    labels[boxes.order] = (np.cumsum(parents == np.arange(size)) - 1)[parents]
    return labels


def nearest_labels(
    anchors: Matrix, labels: IntVector, queries: Matrix, reach: float, runner: Runner = INLINE
) -> IntVector:
    """The label of each query's nearest anchor, or `NOISE` if none is within reach."""
    if not len(anchors) or not len(queries):
        return np.full(len(queries), NOISE)
    boxes = build_boxes(anchors, np.ones(len(anchors)))
    found = _in_blocks(lambda some: nearest(boxes, some, _square(reach))[0], boxes, queries, runner)
    return np.append(labels, NOISE)[found]


def weighted_sample(weights: Vector, size: int) -> IntVector:
    """Positions spread evenly by weight, with repeats."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends, (np.arange(size) + 0.5) * (ends[-1] / size))


def _core_rows(
    points: Matrix, weights: Vector, enough: float, radius: float | None, runner: Runner
) -> tuple[BoolVector, float, Vector]:
    boxes = build_boxes(points, weights)
    ordered = points[boxes.order]
    chosen, reaches = runner.once(partial(_knee, boxes, ordered, enough))
    radius = chosen if radius is None else radius
    test = partial(crowded, boxes, square=_square(radius), enough=enough)
    core = np.empty(len(points), dtype=np.bool_)
    core[boxes.order] = _in_blocks(test, boxes, ordered, runner)
    return core, radius, reaches


def _knee(boxes: Boxes, ordered: Matrix, enough: float) -> tuple[float, Vector]:
    """A radius past the knee of the sorted distances to the k-th neighbour, and those."""
    sample, repeats = np.unique(weighted_sample(boxes.weights, _SAMPLE), return_counts=True)
    enough = min(enough, boxes.held[1] * (1 - _SLACK))
    reaches = np.sort(np.repeat(nearest(boxes, ordered[sample], enough=enough)[1], repeats)) ** 0.5
    body = reaches[: int(0.99 * len(reaches))]  # one far row would drag the chord with it
    knee = body[(np.linspace(body[0], body[-1], len(body)) - body).argmax()]
    radius = max(knee, np.median(reaches)) * _ROOM ** (1 / ordered.shape[1])
    # Rounded values have many neighbours at no distance, and must still reach the next value.
    gaps = (np.diff(np.unique(column)) for column in ordered[sample].T)
    step = max((np.median(each) for each in gaps if len(each) >= _FEWEST_STEPS), default=0)
    return float(max(radius, 1.001 * step)), reaches


def _in_blocks(ask: Callable[[Matrix], Any], boxes: Boxes, queries: Matrix, runner: Runner) -> Any:
    seconds = _seconds(boxes)
    blocks = spans(len(queries), 1 + int(_BLOCK_SECONDS / seconds))
    return np.concatenate(
        runner.map(
            lambda block: ask(queries[block.start : block.stop]),
            blocks,
            seconds=[seconds * len(block) for block in blocks],
        )
    )


def _seconds(boxes: Boxes) -> float:
    return query_seconds(len(boxes.order), len(boxes.columns))


def _square(radius: float) -> float:
    return max(radius * radius * (1 + _SLACK), float(np.finfo(np.float64).tiny))


@subroutine()
def _root(parents: IntVector, point: int) -> int:
    while parents[point] != point:
        parents[point] = parents[parents[point]]
        point = parents[point]
    return point


@subroutine()
def _unite(parents: IntVector, one: int, other: int) -> int:
    one, other = _root(parents, one), _root(parents, other)
    root = one if one < other else other
    parents[one] = parents[other] = root
    return root


@kernel()
def _unite_all(parents: IntVector, these: IntVector, those: IntVector) -> None:
    """Leaves every point with its root as its parent."""
    for link in range(len(these)):
        _unite(parents, these[link], those[link])
    for point in range(len(parents)):
        parents[point] = parents[parents[point]]


@kernel()
def _link(
    boxes: Boxes,
    square: float,
    points: IntVector,
    patience: int,
    parents: IntVector,
    united: BoolVector,
    cut: BoolVector,
    point: Vector,
    stack: IntVector,
    squares: Vector,
) -> None:
    """Link these points to their neighbours, up to the end of their own leaf.

    A box is `united` once its points are known to be connected. A point of the same cluster then
    passes it by, so a dense region costs no more than a sparse one. A point that would have to
    scan more than `patience` leaves is marked as `cut` short.
    """
    columns, _, _, starts, ends, _, low, high, _ = boxes
    for own in points:
        for axis in range(len(point)):
            point[axis] = columns[axis, own]
        root, top, stack[0] = _root(parents, own), 1, 1
        scans = 0
        while top:
            top -= 1
            node = stack[top]
            start, leaf = starts[node], 2 * node >= len(starts)
            if not (leaf or united[node]) and united[2 * node] and united[2 * node + 1]:
                united[node] = _root(parents, start) == _root(parents, ends[2 * node])
            if start > own or (united[node] and _root(parents, start) == root):
                continue
            near, far = box_squares(low, high, node, point)
            if near >= square:
                continue
            if far < square and united[node]:
                root = _unite(parents, root, start)
            elif not leaf:
                stack[top], stack[top + 1] = 2 * node, 2 * node + 1
                top += 2
            elif scans == patience:
                cut[own] = True
                break
            else:
                scans += 1
                squares_to(point, columns, start, ends[node] - start, squares)
                for j in range(ends[node] - start):
                    if squares[j] < square and parents[start + j] != root:
                        root = _unite(parents, root, start + j)
                j = start
                while j < ends[node] and _root(parents, j) == root:
                    j += 1
                united[node] |= j == ends[node]
