"""Many rows as a few tight subclusters, in one pass through BIRCH's tree of cluster features."""

from typing import NamedTuple

import numpy as np

from engine.clustering.distances import square_between
from engine.clustering.hierarchy.tree import Leaves
from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint

_BRANCHING = 24
_FEWEST = _BRANCHING // 4  # entries on either side of a split, which bounds depth and nodes
_CALL = 5_000_000  # cells between checkpoints
_SUBCLUSTERS, _NODES, _ROOT = range(3)


class _Tree(NamedTuple):
    """The first entries are the subclusters; then comes one for each node."""

    centres: Matrix
    weights: Vector
    scatters: Vector  # of subclusters: the sum of squares about the centre
    refused: Vector  # of subclusters: the squared threshold under which it would not have begun
    members: IntMatrix  # of nodes: entries
    lengths: IntVector
    tally: IntVector
    path: IntVector
    sides: Vector


def condense(points: Matrix, weights: Vector, most: int, threshold: float = 0) -> Leaves:
    """At most `most` subclusters, 4 or more, each of a radius within the threshold.

    Whenever they are too many, the threshold is raised and the tree is rebuilt from them.
    """
    if len(points) <= most and not threshold:  # the tree would depend on the order of the rows
        distinct, labels = np.unique(points, axis=0, return_inverse=True)
        return Leaves(distinct, np.bincount(labels, weights).astype(np.float64), labels)
    labels, done, square = np.empty(len(points), dtype=np.int64), 0, threshold * threshold
    held, step = (points[:0], weights[:0], weights[:0]), 1 + _CALL // points.shape[1]
    while True:
        tree = _empty(min(most, len(points)), points.shape[1])
        renamed = np.empty(len(held[0]), dtype=np.int64)
        _insert(tree, *held, square, renamed)
        labels[:done] = renamed[labels[:done]]
        while done < len(points) and tree.tally[_SUBCLUSTERS] <= most:
            checkpoint()
            rows = slice(done, done + step)
            scatters = np.zeros(len(weights[rows]))
            done += _insert(tree, points[rows], weights[rows], scatters, square, labels[rows])
        count = tree.tally[_SUBCLUSTERS]
        held = tree.centres[:count], tree.weights[:count], tree.scatters[:count]
        if count <= most:
            return Leaves(held[0], held[1], labels, threshold=square**0.5)
        square = max(float(np.quantile(tree.refused[1:], 0.3)), 1.1 * square)


def _empty(most: int, dimensions: int) -> _Tree:
    nodes = most // (_FEWEST - 1) + 3
    return _Tree(
        centres=np.zeros((most + 1 + nodes, dimensions)),
        weights=np.zeros(most + 1 + nodes),
        scatters=np.zeros(most + 1),
        refused=np.zeros(most + 1),
        members=np.zeros((nodes, _BRANCHING + 1), dtype=np.int64),
        lengths=np.zeros(nodes, dtype=np.int64),
        tally=np.array([0, 1, 0]),
        path=np.zeros(64, dtype=np.int64),
        sides=np.zeros(_BRANCHING + 1),
    )


@subroutine()
def _absorb(
    centres: Matrix, weights: Vector, entry: int, points: Matrix, row: int, weight: float
) -> None:
    weights[entry] += weight
    share = weight / weights[entry]
    for axis in range(points.shape[1]):
        own = centres[entry, axis] if share < 1 else 0.0
        centres[entry, axis] = own + share * (points[row, axis] - own)


@subroutine()
def _split(tree: _Tree, node: int, sibling: int) -> None:
    """Share a node's entries with an empty one, around the two that are farthest apart."""
    centres, weights, scatters, _, members, lengths, _, _, sides = tree
    one, other, widest = members[node, 0], members[node, 0], -1.0
    for a in members[node]:
        for b in members[node]:
            square = square_between(centres, a, centres, b)
            if square > widest:
                one, other, widest = a, b, square
    staying = 0
    for place in range(len(sides)):
        entry = members[node, place]
        sides[place] = square_between(centres, entry, centres, one)
        sides[place] -= square_between(centres, entry, centres, other)
        staying += sides[place] <= 0
    staying = min(max(staying, _FEWEST), len(sides) - _FEWEST)
    lengths[node], weights[len(scatters) + node] = 0, 0.0
    for place in range(len(sides)):
        rank = 0
        for rival in range(len(sides)):
            rank += sides[rival] < sides[place] or (sides[rival] == sides[place] and rival < place)
        home, entry = node if rank < staying else sibling, members[node, place]
        members[home, lengths[home]] = entry
        lengths[home] += 1
        _absorb(centres, weights, len(scatters) + home, centres, entry, weights[entry])


@kernel()
def _insert(
    tree: _Tree, points: Matrix, masses: Vector, spreads: Vector, square: float, labels: IntVector
) -> int:
    """Returns how many points went in before the tree was full."""
    centres, weights, scatters, refused, members, lengths, tally, path, _ = tree
    room = len(scatters)
    for row in range(len(points)):
        if tally[_SUBCLUSTERS] == room:
            return row
        mass, entry, depth, least = masses[row], room + tally[_ROOT], -1, np.inf
        while entry >= room:
            _absorb(centres, weights, entry, points, row, mass)
            depth += 1
            node = path[depth] = entry - room
            entry, least = -1, np.inf
            for place in range(lengths[node]):
                distance = square_between(points, row, centres, members[node, place])
                if distance < least:
                    entry, least = members[node, place], distance
        needed, scatter = np.inf, 0.0
        if entry >= 0:
            total = weights[entry] + mass
            scatter = scatters[entry] + spreads[row] + least * mass * weights[entry] / total
            # The radius alone would let a heavy subcluster swallow rows from far away.
            needed = max(scatter / total, least / 4)
        if entry < 0 or needed > square:
            entry, scatter = tally[_SUBCLUSTERS], spreads[row]
            refused[entry] = needed
            tally[_SUBCLUSTERS] += 1
            members[path[depth], lengths[path[depth]]] = entry
            lengths[path[depth]] += 1
        _absorb(centres, weights, entry, points, row, mass)
        labels[row], scatters[entry] = entry, scatter
        while depth >= 0 and lengths[path[depth]] > _BRANCHING:
            node, sibling = path[depth], tally[_NODES]
            parent = path[depth - 1] if depth else sibling + 1
            _split(tree, node, sibling)
            tally[_NODES] += 1 if depth else 2
            if not depth:  # the root's own centre is never read
                tally[_ROOT], members[parent, 0], lengths[parent] = parent, room + node, 1
            members[parent, lengths[parent]] = room + sibling
            lengths[parent] += 1
            depth -= 1
    return len(points)
