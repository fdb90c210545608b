"""The best transitive relation, as an integer programme with a variable for each pair.

Of the n^3 triangle inequalities only those are added that a solution has violated. Linear
programmes come first, and integer ones only if their optimum is fractional. Budgets count
iterations and nodes, so a result never depends on the clock.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from engine.core.arrays import BoolMatrix, IntMatrix, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import INLINE, Runner

Relation = Literal["equivalence", "order"]

_SLACK = 1e-6  # of a variable, above HiGHS's own tolerance
_PROOF = 1e-9  # a gap of this share of all gains is rounding
_FAINT = 1e-100  # the least weight of a triangle, so that none underflows and is missed
_INFEASIBLE = 2  # SciPy's status
_ROWS_PER_OBJECT = 30  # added in one round


@dataclass(frozen=True, kw_only=True)
class Budget:
    iterations: int = 100_000  # of the simplex method, over all linear programmes
    nodes: int = 100  # of branch and bound, over all integer programmes
    rounds: int = 100
    fractions: int = 400  # the most at which to branch, since no limit stops HiGHS at the root

    @classmethod
    def of(cls, iterations: int) -> Self:
        """All the limits from one number, for a method's `budget`."""
        fractions = int(cls.fractions * (iterations / cls.iterations) ** 0.5)
        nodes = iterations * cls.nodes // cls.iterations
        return cls(iterations=iterations, nodes=nodes, fractions=fractions)


USUAL_BUDGET = Budget()


@dataclass(frozen=True, eq=False)
class Proof:
    """If `exact` but without a `relation`, the value that was known is the optimum."""

    relation: BoolMatrix | None  # [i, j]: i is with j, or ahead of j; False on the diagonal
    bound: float
    exact: bool


class _Step(NamedTuple):
    bound: float
    spent: int
    solved: bool
    chosen: BoolMatrix | None  # the solution, if it is whole and transitive
    violated: IntMatrix
    fractional: int = 0
    ranges: BoolMatrix | None = None  # each pair's least and greatest value, if branching may pay


class _Solution(NamedTuple):
    values: Vector | None
    bound: float
    spent: int
    solved: bool
    reduced: Vector | None = None  # costs, net of the inequalities' prices


def best_relation(
    gains: Matrix,
    kind: Relation,
    known: float = -np.inf,
    budget: Budget = USUAL_BUDGET,
    runner: Runner = INLINE,
    weights: Vector | None = None,
) -> Proof:
    """Maximise the sum of gains[i, j] over the pairs i < j with i related to j.

    Only the upper triangle is read. `known` is the value of some relation, such as a heuristic's:
    the search ends as soon as the bound meets it. If gains grow with the objects' `weights`, the
    heavy objects' triangles decide the bound, and are added first.
    """
    programme = _Programme(gains, kind, known, np.ones(len(gains)) if weights is None else weights)
    rows, bound, ranges = np.empty((0, 3), dtype=np.int64), np.inf, None
    left = {False: budget.iterations, True: budget.nodes}
    for _ in range(budget.rounds):
        whole = ranges is not None
        solve = partial(programme.step, rows, ranges, budget.fractions)
        with runner.part(0.15):
            seconds = len(rows) * (2e-4 if whole else 2e-5) + 1e-9 * len(gains) ** 3
            (step,) = runner.map(solve, [left[whole]], seconds=seconds)
        # At this round's pace the budget would run out before the gap closed.
        share = max(step.spent, 1) / max(left[whole], 1)
        stalled = bound - step.bound < share * (bound - known) < np.inf
        bound = min(bound, step.bound)
        if bound <= known + programme.rounding:
            return Proof(None, known, exact=True)
        if step.chosen is not None:
            value = float(np.triu(gains, 1)[step.chosen].sum())
            exact = step.solved or bound <= value + programme.rounding
            return Proof(step.chosen if value > known else None, value if exact else bound, exact)
        if stalled and kind == "equivalence" and step.fractional > budget.fractions:
            break
        left[whole] -= step.spent
        if len(step.violated):
            rows = np.vstack([rows, step.violated])
        elif (ranges := step.ranges) is None:
            break
        if not step.solved or left[ranges is not None] <= 0:
            break
    return Proof(None, bound, exact=False)


class _Programme:
    """A row (i, j, k) says that if i is related to j, and j to k, then i is related to k."""

    def __init__(self, gains: Matrix, kind: Relation, known: float, weights: Vector) -> None:
        self.size, self.ordered, self.known = len(gains), kind == "order", known
        self.pairs = np.triu_indices(self.size, 1)
        self.weights = weights / weights.max(initial=0)
        values = gains[self.pairs]
        self.unit = float(np.abs(values).max(initial=0)) or 1.0
        self.costs = values / self.unit
        self.rounding = _PROOF * float(np.abs(values).sum())
        self.divisor = 0  # of every relation's value, if the gains are whole numbers
        if self.unit < 2**53 and (values == np.round(values)).all():
            self.divisor = int(np.gcd.reduce(values.astype(np.int64)))
            self.rounding = min(self.rounding, self.divisor / 2)

    def step(self, rows: IntMatrix, ranges: BoolMatrix | None, fractions: int, limit: int) -> _Step:
        # Pairs in no inequality follow the sign of their gain, and HiGHS need not see them.
        values, reduced = (self.costs > 0).astype(np.float64), self.costs.copy()
        if ranges is not None:
            values = values.clip(*ranges)
        bound, spent, solved = float(self.costs @ values), 0, True
        if len(rows):
            used, matrix, limits = self._inequalities(rows)
            solver = _relax if ranges is None else partial(_branch, ranges[:, used])
            found, reached, spent, solved, net = solver(self.costs[used], matrix, limits, limit)
            bound += reached - self.costs[used] @ values[used]
            if found is None:
                return _Step(self._tightened(bound), spent, False, None, rows[:0])
            values[used] = found
            if net is not None:
                reduced[used] = net
        related = np.zeros((self.size, self.size))
        related[self.pairs] = values
        related.T[self.pairs] = 1 - values if self.ordered else values
        fractional = int(np.count_nonzero(np.abs(values - np.round(values)) > _SLACK))
        violated = self._violated(related)
        step = _Step(self._tightened(bound), spent, solved, None, violated, fractional)
        if not (len(step.violated) or fractional):
            return step._replace(chosen=related > 0.5)
        if len(step.violated) or fractional > fractions:
            return step
        # A relation that beats the known one cannot afford to go against a large reduced cost.
        room = bound - (self.known + self.divisor - self.rounding) / self.unit
        return step._replace(ranges=np.array([reduced > room, reduced >= -room]))

    def _tightened(self, bound: float) -> float:
        bound *= self.unit
        if self.divisor:
            return float(self.divisor * np.floor((bound + self.rounding) / self.divisor))
        return float(bound)

    def _inequalities(self, rows: IntMatrix) -> tuple[Any, Any, Vector]:
        from scipy.sparse import csr_array

        starts, ends = rows[:, [0, 1, 0]], rows[:, [1, 2, 2]]
        low, high = np.minimum(starts, ends), np.maximum(starts, ends)
        pairs = low * (2 * self.size - low - 3) // 2 + high - 1
        used, columns = np.unique(pairs.ravel(), return_inverse=True)
        reverse, signs = (starts > ends) & self.ordered, np.array([1.0, 1.0, -1.0])
        entries = np.where(reverse, -signs, signs).ravel()
        matrix = csr_array((entries, columns, np.arange(0, len(entries) + 1, 3)))
        return used, matrix, 1 - reverse @ signs

    def _violated(self, related: Matrix) -> IntMatrix:
        excess, middles = np.zeros_like(related), np.zeros(related.shape, dtype=np.int64)
        _worst_triangles(related, self.weights, excess, middles)
        if not self.ordered:
            excess = np.triu(excess)
        first, last = np.nonzero(excess)
        worst = np.argsort(-excess[first, last], kind="stable")
        rows = np.column_stack([first, middles[first, last], last])[worst]
        if self.ordered:  # a cycle is the same from each of its corners
            turned = (rows.argmin(axis=1)[:, None] + np.arange(3)) % 3
            rows = np.take_along_axis(rows, turned, axis=1)
            rows = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
        return rows[: _ROWS_PER_OBJECT * self.size]


def _relax(costs: Vector, matrix: Any, limits: Vector, iterations: int) -> _Solution:
    from scipy.optimize import linprog

    options = {"maxiter": iterations, "presolve": False, "dual_feasibility_tolerance": 1e-10}
    result = linprog(-costs, matrix, limits, bounds=(0, 1), method="highs-ds", options=options)
    if not result.success:
        return _Solution(None, np.inf, iterations, solved=False)
    # Any prices give a true bound, whatever the solver's tolerances.
    prices = np.maximum(-result.ineqlin.marginals, 0)
    reduced = costs - matrix.T @ prices
    bound = limits @ prices + np.maximum(reduced, 0).sum()
    return _Solution(result.x, float(bound), int(result.nit), True, reduced)


def _branch(
    ranges: BoolMatrix, costs: Vector, matrix: Any, limits: Vector, nodes: int
) -> _Solution:
    from scipy.optimize import Bounds, LinearConstraint, milp

    scale = 1e4  # HiGHS stops at an absolute gap of 1e-6, which SciPy does not let us set
    result = milp(
        -scale * costs,
        integrality=1,
        bounds=Bounds(*ranges.astype(np.float64)),
        constraints=LinearConstraint(matrix, ub=limits),
        options={"node_limit": nodes, "mip_rel_gap": 0},
    )
    if result.x is None:
        return _Solution(None, -np.inf if result.status == _INFEASIBLE else np.inf, nodes, False)
    spent = max(int(result.mip_node_count), 1)
    return _Solution(np.round(result.x), -result.mip_dual_bound / scale, spent, result.success)


@kernel()
def _worst_triangles(related: Matrix, weights: Vector, excess: Matrix, middles: IntMatrix) -> None:
    """For each pair, the object between them that most violates transitivity."""
    size = len(related)
    for i in range(size):
        for j in range(size):
            if related[i, j] > _SLACK:
                for k in range(size):
                    over = related[i, j] + related[j, k] - related[i, k] - 1
                    if over > 10 * _SLACK and k != i:
                        # Equal violations are many; scattering the choice covers more pairs.
                        over += (
                            _SLACK * ((((i + 1) * (k + 1) + j) * (j + 1) * 2654435761) % 997) / 997
                        )
                        over *= max(weights[j] * min(weights[i], weights[k]), _FAINT)
                        if over > excess[i, k]:
                            excess[i, k], middles[i, k] = over, j
