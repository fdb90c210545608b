"""The compiled search of one subtree, by dropping terms from its largest model.

With C the inverse Gram matrix and b the coefficients, dropping a term t adds b_t' C_tt^-1 b_t to
the rss. A node sorts its free terms by that cost. Its child i drops the i-th, keeps the dearer ones
for good and leaves the cheaper ones free. No node stores its C: a row of it is rebuilt when needed
from the root's and from the Cholesky rows of the columns dropped on the way down.

Two bounds prune. A set of terms costs at least as much as any one of them. And dropping only ever
shrinks C, so with L the root's largest eigenvalue, a set costs at least the sum of |b_t|^2 / L.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolMatrix, BoolVector, IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.search.regression.criteria import Penalty
from engine.search.regression.leaders import Leaders, offer, rss_to_beat


class Root(NamedTuple):
    """A subtree's largest model, with its free terms scaled so that each C_tt is the identity."""

    model: BoolVector
    free: IntVector
    starts: IntVector  # of each free term's columns
    inverse: Matrix
    coefficients: Vector
    eigenvalue: float
    rss: float
    size: int
    df: int


class Path(NamedTuple):
    """Working space, with a row for each depth unless it says otherwise."""

    order: IntMatrix  # free terms, cheapest first
    costs: Matrix  # in that order
    promising: BoolMatrix  # in that order
    coefficients: Matrix
    blocks: Matrix  # each C_tt, flattened
    block_starts: IntVector  # for each free term
    cholesky: Matrix  # a row for each dropped column
    scratch: Matrix


def new_path(starts: IntVector) -> Path:
    terms, columns, widths = len(starts) - 1, starts[-1], np.diff(starts)
    block_starts = np.cumsum([0, *widths**2])
    path = Path(
        np.tile(np.arange(terms), (terms + 1, 1)),
        np.empty((terms + 1, terms)),
        np.zeros((terms + 1, terms), dtype=np.bool_),
        np.empty((terms + 1, columns)),
        np.zeros((terms + 1, block_starts[-1])),
        block_starts,
        np.zeros((columns, columns)),
        np.empty((max(widths.max() + 1, 2), columns + 1)),
    )
    within = np.arange(columns) - np.repeat(starts[:-1], widths)
    path.blocks[
        0, np.repeat(block_starts[:-1], widths) + within * np.repeat(widths + 1, widths)
    ] = 1
    return path


@subroutine(reorder=True)
def _eliminate(
    inverse: Matrix, cholesky: Matrix, coefficients: Matrix, depth: int, row: int, column: int
) -> None:
    """Drop a column as Cholesky row `row`, and update the coefficients at `depth`."""
    columns = inverse.shape[1]
    for j in range(columns):
        cholesky[row, j] = inverse[column, j]
    for k in range(0, row - 3, 4):
        a, b = cholesky[k, column], cholesky[k + 1, column]
        c, d = cholesky[k + 2, column], cholesky[k + 3, column]
        for j in range(columns):
            first_pair = a * cholesky[k, j] + b * cholesky[k + 1, j]
            cholesky[row, j] -= first_pair + c * cholesky[k + 2, j] + d * cholesky[k + 3, j]
    for k in range(row - row % 4, row):
        a = cholesky[k, column]
        for j in range(columns):
            cholesky[row, j] -= a * cholesky[k, j]
    scale = 1 / np.sqrt(cholesky[row, column])
    step = coefficients[depth, column] * scale
    for j in range(columns):
        cholesky[row, j] *= scale
        coefficients[depth, j] -= step * cholesky[row, j]


@subroutine()
def _wide_cost(root: Root, path: Path, depth: int, term: int, first: int, end: int) -> float:
    """Bring a term's block down past Cholesky rows `first` to `end`, and price its removal."""
    start, width = root.starts[term], root.starts[term + 1] - root.starts[term]
    factor, cost = path.scratch, 0.0
    for a in range(width):
        solved = path.coefficients[depth, start + a]
        for b in range(a + 1):
            cell = path.block_starts[term] + a * width + b
            value = path.blocks[max(depth - 1, 0), cell]
            for row in range(first, end):
                value -= path.cholesky[row, start + a] * path.cholesky[row, start + b]
            path.blocks[depth, cell] = value
            for k in range(b):
                value -= factor[a, k] * factor[b, k]
            if b < a:
                factor[a, b] = value / factor[b, b]
                solved -= factor[a, b] * factor[width, b]
            else:
                factor[a, a] = np.sqrt(value)
        factor[width, a] = solved / factor[a, a]
        cost += factor[width, a] ** 2
    return cost


@subroutine()
def _orphans(root: Root, path: Path, parents: IntMatrix, depth: int, free: int) -> int:
    """Count the terms that lack a parent and move one to the end; -1 if any can never go."""
    model, orphans, droppable, last = root.model, 0, 0, 0
    for term in range(len(model)):
        orphans += model[term] and not (model[parents[term, 0]] and model[parents[term, 1]])
    for i in range(free):
        term = root.free[path.order[depth, i]]
        if not (model[parents[term, 0]] and model[parents[term, 1]]):
            droppable, last = droppable + 1, i
    if droppable:
        order, costs = path.order[depth], path.costs[depth]
        order[last], order[free - 1] = order[free - 1], order[last]
        costs[last], costs[free - 1] = costs[free - 1], costs[last]
    return orphans if orphans == droppable else -1


@kernel(reorder=True)
def search_subtree(
    root: Root,
    path: Path,
    parents: IntMatrix,
    leaders: Leaders,
    penalty: Penalty,
    by_size: bool,
    budget: int,
    unfinished: BoolMatrix,
) -> tuple[int, int]:
    """Visit up to `budget` nodes. Returns their number, and that of the subtrees left over.

    Each of those is a row of `unfinished`: its largest model, then its free terms. `parents` is
    empty if there is no hierarchy.
    """
    order, costs, promising = path.order, path.costs, path.promising
    coefficients, blocks, cholesky = path.coefficients, path.blocks, path.cholesky
    model, starts, terms = root.model, root.starts, len(root.free)
    narrowest, widest = starts[-1], 0
    for term in range(terms):
        width = starts[term + 1] - starts[term]
        narrowest, widest = min(narrowest, width), max(widest, width)
    shares, floors, unsorted = np.empty(terms), np.empty(terms), np.empty(terms)
    sums, taken = np.empty(terms + 1), np.empty(terms + 1, dtype=np.int64)
    counts, rows, tied = np.empty_like(taken), np.empty_like(taken), np.empty_like(taken)
    for j in range(starts[-1]):
        coefficients[0, j] = root.coefficients[j]
    depth = nodes = left = 0
    limits, stale = np.empty(terms + 1), True  # by the number of terms dropped, at the widest
    sums[0], counts[0], rows[0] = root.rss, terms, 0
    while depth >= 0:
        nodes += 1
        free, rss, above = counts[depth], sums[depth], max(depth - 1, 0)
        size, df, spare = root.size - depth, root.df - rows[depth], 0
        for i in range(free):
            term = order[above, i]
            if widest == 1:
                pivot = blocks[above, term] - cholesky[above, term] ** 2
                blocks[depth, term] = pivot
                share = coefficients[depth, term] ** 2
                cost = share / pivot
            else:
                cost = _wide_cost(root, path, depth, term, rows[above], rows[depth])
                spare += starts[term + 1] - starts[term] - narrowest
                share = 0.0
                for j in range(starts[term], starts[term + 1]):
                    share += coefficients[depth, j] ** 2
            shares[term] = share / root.eigenvalue
            unsorted[i], tied[i] = cost, 0
        # Counting the cheaper terms needs no branch, so it beats a sort that compares less.
        for i in range(free):
            cheaper = 0
            for j in range(free):
                cheaper += unsorted[j] < unsorted[i]
            at = cheaper + tied[cheaper]
            tied[cheaper] += 1
            costs[depth, at], order[depth, at] = unsorted[i], order[above, i] if depth else i
        # The least share from place i on is at most the i-th smallest, and prunes nearly as well.
        share = np.inf
        for i in range(free - 1, -1, -1):
            floors[i] = share = min(share, shares[order[depth, i]])

        orphans = _orphans(root, path, parents, depth, free) if len(parents) else 0
        hopeless = by_size and not stale and rss >= limits[depth]
        if not (orphans or hopeless) and rss < rss_to_beat(leaders, penalty, size, df, True):
            offer(leaders, penalty, model, rss, size, df)
            stale = True
        for dropped in range(terms + 1 if stale else 0):
            fewest_df = max(root.df - dropped * widest, 0)
            limits[dropped] = rss_to_beat(leaders, penalty, root.size - dropped, fewest_df, by_size)
        stale = False
        # Child i may drop up to i more terms, so the room that it has can only grow with i.
        room, shared_room, least = 0.0, 0.0, 0.0
        for i in range(free):
            gap = limits[depth + 1 + i] - rss
            if widest > narrowest:
                fewest_df = df - min((i + 1) * widest, (i + 1) * narrowest + spare)
                gap = rss_to_beat(leaders, penalty, size - 1 - i, fewest_df, by_size) - rss
            gap = gap if gap > least + floors[i] else 0.0
            room, shared_room = max(room, gap), max(shared_room, gap - least)
            least += floors[i]
            promising[depth, i] = (
                (costs[depth, i] < room)
                & (shares[order[depth, i]] < shared_room)
                & ((orphans == 0) | ((orphans > 0) & (i == free - 1)))
            )

        taken[depth] = -1
        while depth >= 0:
            i = taken[depth] + 1
            if i > 0:
                model[root.free[order[depth, i - 1]]] = True
            while i < counts[depth] and not promising[depth, i]:
                i += 1
            if i == counts[depth]:
                depth -= 1
                continue
            taken[depth], term = i, order[depth, i]
            model[root.free[term]] = False
            if nodes >= budget:
                for j in range(len(model)):
                    unfinished[left, j] = model[j]
                for j in range(i):
                    unfinished[left, len(model) + root.free[order[depth, j]]] = True
                left += 1
                continue
            sums[depth + 1], counts[depth + 1] = sums[depth] + costs[depth, i], i
            rows[depth + 1] = rows[depth] + starts[term + 1] - starts[term]
            depth += 1
            for j in range(starts[-1]):
                coefficients[depth, j] = coefficients[depth - 1, j]
            for k in range(starts[term + 1] - starts[term] if i else 0):
                row = rows[depth - 1] + k
                _eliminate(root.inverse, cholesky, coefficients, depth, row, starts[term] + k)
            break
    return nodes, left
