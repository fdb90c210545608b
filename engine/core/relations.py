"""The best transitive relation, by branch and cut on a variable for each pair.

Only those inequalities are held that have a price or are violated. The linear programmes are so
degenerate that the simplex method crawls, so they are solved by proximal steps, with one price
adjusted at a time. Any prices give a true bound: nothing rests on convergence. The budget counts
work, so a result never depends on the clock.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from engine.core.arrays import BoolMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import INLINE, Runner, checkpoint
from engine.core.simulation import stream
from engine.core.transitivity import Inequalities, violated_stars, violated_triangles

Relation = Literal["equivalence", "order"]

_PROOF = 1e-9  # a gap of this share of all gains is rounding
_FAINT = 1e-50  # the least relative weight of an object, so that no product underflows
_SWEEPS, _SWEEPS_PER_STEP = 24, 2  # over the inequalities, in a round and in a proximal step
_STRIDE = 3  # how far a step moves a pair of average gain
_PATIENCE, _PROGRESS = 5, 0.03  # so many rounds must close this share of the gap
_TERMS_PER_ITERATION, _ITERATIONS_PER_ROUND = 15_000, 20  # the second, for a round's overhead
_GROWTH = 1.5  # of the tree with each level, by which a search is found hopeless


@dataclass(frozen=True, eq=False)
class Proof:
    """There is a `relation` only if one was found that beats the value that was known."""

    relation: BoolMatrix | None  # [i, j]: i is with j, or ahead of j; False on the diagonal
    bound: float
    left: int  # of the iterations


class _Node(NamedTuple):
    bound: float
    held: Inequalities
    prices: Vector
    places: Vector  # cut to the range from 0 to 1, the pairs' values; infinite where they are fixed


def best_relation(
    gains: Matrix,
    kind: Relation,
    iterations: int,
    known: float = -np.inf,
    runner: Runner = INLINE,
    weights: Vector | None = None,
) -> Proof:
    """Maximise the sum of gains[i, j] over the pairs i < j with i related to j.

    Only the upper triangle is read. `known` is the value of some relation, such as a heuristic's:
    the search ends as soon as the bound meets it. If gains grow with the objects' `weights`, say
    so: the heavy objects' inequalities then come first, and the light objects' pairs move faster.
    """
    weights = np.ones(len(gains)) if weights is None else weights
    (proof,) = runner.map(
        lambda budget: _Search(gains, kind, weights, known, budget).run(),
        [iterations],
        seconds=min(2e-8 * len(gains) ** 3, 3e-5 * iterations),
    )
    return proof


class _Search:
    """Vectors run over the pairs i < j."""

    def __init__(
        self, gains: Matrix, kind: Relation, weights: Vector, known: float, iterations: int
    ) -> None:
        self.size, self.ordered, self.left = len(gains), kind == "order", iterations
        self.upper = ~np.tri(self.size, dtype=np.bool_)
        self.gains, self.known = gains[self.upper], known
        self.relation: BoolMatrix | None = None
        self.weights, self.rng = np.maximum(weights / weights.max(), _FAINT), stream(0)
        self.heft = np.outer(self.weights, self.weights)[self.upper]
        total = float(np.abs(self.gains).sum())
        self.strides = _STRIDE * self.heft.sum() / self.heft / (total or 1)
        self.rounding = _PROOF * total
        self.divisor = 0  # of every relation's value, if the gains are whole numbers
        if total < 2**53 and (self.gains == np.round(self.gains)).all():
            self.divisor = int(np.gcd.reduce(self.gains.astype(np.int64)))
            self.rounding = min(self.rounding, self.divisor / 2)

    def run(self) -> Proof:
        """Depth first, which keeps few nodes in memory."""
        none = Inequalities(csr_array((0, len(self.gains))), np.empty(0))
        nodes = [_Node(self.gains.clip(0).sum(), none, np.empty(0), np.sign(self.gains).clip(0))]
        self._round(self._square(nodes[0].places))
        while nodes and self.left > 0:
            before, node = self.left, self._relax(nodes.pop())
            if self._beaten(node):
                continue
            if _GROWTH ** len(nodes) * (before - self.left) > self.left:
                nodes.append(node)
                break
            doubts = np.where(np.isinf(node.places), -1, 0.5 - np.abs(node.places.clip(0, 1) - 0.5))
            pair = (doubts * self.heft).argmax()
            nearer = np.inf if node.places[pair] > 0.5 else -np.inf
            for place in (-nearer, nearer):
                nodes.append(node._replace(places=node.places.copy()))
                nodes[-1].places[pair] = place
        bounds = [self._tightened(node.bound) for node in nodes if not self._beaten(node)]
        return Proof(self.relation, max(bounds, default=self.known), self.left)

    def _relax(self, node: _Node) -> _Node:
        """Lower the bound until it is beaten or stalls, or the budget is spent."""
        bounds = [node.bound]
        while self.left > 0 and not self._beaten(node):
            checkpoint()
            held, prices = self._renewed(node)
            matrix, limits, places = *held, node.places
            reduced = self.gains - prices @ matrix
            rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
            _adjust_prices(*rows, limits, self.strides, prices, reduced, places)
            best = np.where(np.isinf(places), places, reduced) > 0
            bounds.append(min(float(limits @ prices + reduced @ best), node.bound))
            node = _Node(bounds[-1], held, prices, places)
            self._round(self._square(places))
            terms = _SWEEPS * matrix.nnz + self.size**3 // (10 if self.ordered else 4)
            self.left -= _ITERATIONS_PER_ROUND + terms // _TERMS_PER_ITERATION
            gaps = [bound - self.known for bound in bounds[-_PATIENCE - 1 :]]
            if len(gaps) > _PATIENCE and gaps[-1] > (1 - _PROGRESS) * gaps[0]:
                break
        return node

    def _renewed(self, node: _Node) -> tuple[Inequalities, Vector]:
        """The priced inequalities and the violated ones, each once, in a random order."""
        related = self._square(node.places)
        parts = [node.held, violated_triangles(related, self.weights, self.ordered)]
        if not self.ordered:
            parts.append(violated_stars(related, self.weights, self.rng))
        matrix = vstack([part.matrix for part in parts])
        limits = np.concatenate([part.limits for part in parts])
        new = len(limits) - len(node.prices)
        wanted = np.flatnonzero(np.append(node.prices > 0, np.ones(new, dtype=np.bool_)))
        # Sums of whole numbers are exact, so equal rows get equal keys.
        keys = matrix @ self.rng.integers(2**45, size=len(self.gains))
        kept = wanted[np.unique(keys[wanted] % 2**40, return_index=True)[1]]
        return Inequalities(matrix[kept], limits[kept]), np.append(node.prices, np.zeros(new))[kept]

    def _square(self, places: Vector) -> Matrix:
        values, related = places.clip(0, 1), np.zeros((self.size, self.size))
        related[self.upper] = values
        related.T[self.upper] = 1 - values if self.ordered else values
        return related

    def _round(self, related: Matrix) -> None:
        """Keep a transitive relation near this one, if it is the best so far."""
        itself = np.eye(self.size, dtype=np.bool_)
        if self.ordered:
            ranks = np.argsort(np.argsort(related.sum(axis=0), kind="stable"))
            relation = ranks[:, None] < ranks
        else:
            leaders = (((related > 0.5) | itself) * self.weights).argmax(axis=1)
            relation = (leaders[:, None] == leaders) & ~itself
        if (value := float(self.gains @ relation[self.upper])) > self.known + self.rounding:
            self.relation, self.known = relation, value

    def _tightened(self, bound: float) -> float:
        if self.divisor:
            return float(self.divisor * np.floor((bound + self.rounding) / self.divisor))
        return float(bound)

    def _beaten(self, node: _Node) -> bool:
        return self._tightened(node.bound) <= self.known + self.rounding


@kernel()
def _adjust_prices(
    starts: IntVector,
    pairs: IntVector,
    signs: Vector,
    limits: Vector,
    strides: Vector,
    prices: Vector,
    reduced: Vector,
    places: Vector,
) -> None:
    """A pair's place is its value at the last step plus its stride times its reduced gain."""
    for sweep in range(1, _SWEEPS + 1):
        for row in range(len(prices)):
            first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
            excess, give = -limits[row], 0.0
            for term in range(first, last):
                pair = np.uint64(pairs[term])  # unsigned, to spare a test at each use
                excess += signs[term] * min(max(places[pair], 0.0), 1.0)
                give += strides[pair]
            change = max(excess / give, -prices[row])
            prices[row] += change
            for term in range(first, last):
                pair = np.uint64(pairs[term])
                reduced[pair] -= change * signs[term]
                places[pair] -= change * signs[term] * strides[pair]
        for each in range(len(places) if sweep % _SWEEPS_PER_STEP == 0 else 0):
            place = places[each]
            stepped = min(max(place, 0.0), 1.0) + strides[each] * reduced[each]
            places[each] = stepped if abs(place) < np.inf else place
