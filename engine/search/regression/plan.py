"""Which search to run, how much it may spend, and what its steps cost.

Seconds here are estimates from counts of operations, so that they can limit a search without any
clock deciding its result.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from engine.core.arrays import IntVector
from engine.search.regression.criteria import Criterion

Strategy = Literal["auto", "branch_and_bound", "gray_code", "factorial"]
Route = Literal["every_model", "branch_and_bound", "gray_code", "factorial"]

UNLIMITED = 2**62
MOST_BOUNDED_TERMS = 150
_MOST_PROVABLE_COLUMNS = 200
MOST_DELICATE_TERMS = 18
SHUFFLES_PER_BLOCK = 16
MARS_FUNCTIONS, MARS_KNOTS = 30, 16
_MOST_INNER_TERMS, _MOST_INNER_COLUMNS, _FEWEST_OUTER_TERMS = 20, 36, 7
_QUICK_WALK_SECONDS, _QUICK_MARS_SECONDS, _QUICK_LISTING_SECONDS = 0.05, 3.0, 5.0
_DEFAULT_SECONDS, _SECONDS_PER_PERMUTATION = 30.0, 0.5
_PROVING_SECONDS = 10.0
_DELICATE_SECONDS = 1.0  # a walk is slower where terms are collinear or the fit is near perfect
SIZES_SECONDS = 5.0  # by default, for the best of each size once the top models are proved


class Effort(NamedTuple):
    models: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Settings:
    criterion: Criterion = "bic"
    strategy: Strategy = "auto"
    budget: int | None = None  # models
    top: int = 10
    max_size: int | None = None  # of the terms that are not forced
    max_df: int | None = None  # of the same terms
    mars_degree: int = 0  # 0 fits by least squares on the terms' own columns
    permutations: int = 0


@dataclass(frozen=True)
class Plan:
    route: Route
    allowance: Effort


def plan_search(
    settings: Settings, rows: int, widths: IntVector, *, best_only: bool = False
) -> Plan:
    """`best_only` plans the lighter search that is repeated for each permutation."""
    terms, columns = len(widths), int(widths.sum())
    largest = min(terms, rows, terms if settings.max_size is None else settings.max_size)
    dimensions, subsets = min(rows, columns + 2), 2.0 ** min(terms, 200)
    widest = int(np.sort(widths)[::-1][:largest].sum())
    if settings.mars_degree:
        each = mars_seconds(rows, min(widest, 20))
        walking, quick = subsets * mars_seconds(rows, columns // 2 + 1), _QUICK_MARS_SECONDS
    else:
        each = linear_seconds(dimensions, min(widest, dimensions, 100), int(widths.max(initial=1)))
        walking, quick = _walk_seconds(widths), _QUICK_WALK_SECONDS * (not best_only)

    affordable = settings.budget is None or settings.budget >= subsets
    asked = settings.strategy == "gray_code"
    if affordable and (asked or (settings.strategy == "auto" and walking <= quick)):
        delicate = _DELICATE_SECONDS * min(subsets / 2**MOST_DELICATE_TERMS, 1)
        return Plan("every_model", Effort(UNLIMITED, delicate + walking))

    opening = opening_seconds(columns, dimensions)
    route: Route = "factorial" if settings.strategy == "auto" else settings.strategy
    if settings.strategy == "auto" and not settings.mars_degree:
        forks = math.comb(terms, min(max(largest - 1, 0), terms // 2, 8))
        listable = forks * (opening + terms * each) <= _QUICK_LISTING_SECONDS
        if listable or (
            terms <= MOST_BOUNDED_TERMS and columns < min(rows - 1, _MOST_PROVABLE_COLUMNS)
        ):
            route = "branch_and_bound"
    seconds = _SECONDS_PER_PERMUTATION if best_only else _DEFAULT_SECONDS
    if (settings.strategy, route) == ("auto", "branch_and_bound"):
        seconds = min(seconds, _PROVING_SECONDS)
    if settings.mars_degree:
        seconds = max(seconds, 8 * terms * mars_seconds(rows, 4))
    if settings.budget is not None:
        each = node_seconds(widths) if route == "branch_and_bound" else each
        seconds += 2 * settings.budget * each
    # Even a search that can prune nothing ends.
    seconds = min(seconds, 0.05 + 8 * subsets * (opening + each))
    return Plan(route, Effort(settings.budget or UNLIMITED, seconds))


def search_cost(settings: Settings, rows: int, widths: IntVector) -> tuple[float, float]:
    """Upper bounds on the seconds and the bytes of a whole selection."""
    terms, columns = len(widths), float(widths.sum()) + 2
    dimensions = min(rows, columns)
    one_pass = rows * columns * (2e-8 + 1e-10 * dimensions) + 2e-9 * columns * dimensions**2
    preparing = 0.01 + one_pass + 1e-4 * terms + 2e-9 * terms**2
    seconds = preparing + plan_search(settings, rows, widths).allowance.seconds
    if settings.permutations:
        plan = plan_search(settings, rows, widths, best_only=True)
        repeat = plan.allowance.seconds
        if plan.route == "branch_and_bound" and columns < rows:
            # Every node, and the subtrees that are opened if half the terms are collinear.
            subsets, opening = 2.0 ** min(terms, 200), opening_seconds(int(columns), int(columns))
            repeat = min(repeat, subsets * node_seconds(widths) + 2 * subsets**0.5 * opening)
        seconds += (settings.permutations + 1) * (repeat + preparing / 4)
    responses = SHUFFLES_PER_BLOCK if settings.permutations else 1
    hinges = 3 * MARS_KNOTS * min(columns, 64) + 4 * MARS_FUNCTIONS if settings.mars_degree else 0
    cells = rows * (3 * columns + 3 * responses + hinges) + (8 + responses) * columns * dimensions
    return seconds, 8 * cells + 5 * terms**2 + 2**26


def linear_seconds(dimensions: int, shared: int, extra: int) -> float:
    """One model, by Gram-Schmidt of its extra columns."""
    return 1e-7 + (extra + 1) * (min(shared + extra / 2, dimensions) + 3) * _pass(dimensions)


def mars_seconds(rows: int, columns: int) -> float:
    return 2e-3 + rows * (1.5e-6 + 4e-7 * columns)


def node_seconds(widths: IntVector) -> float:
    """One node of branch and bound."""
    wide = widths[widths > 1].astype(np.float64)
    rebuilding = float(widths.mean() * widths.sum() ** 2) if len(widths) else 0.0
    return 1.5e-7 + 3e-9 * len(widths) + 4e-11 * rebuilding + 5e-10 * float(np.sum(wide**3 + 30))


def opening_seconds(columns: int, dimensions: int) -> float:
    """Factoring the largest model of a subtree."""
    return 2e-4 + min(columns, dimensions) * columns * (4e-8 + 3e-10 * dimensions)


def inner_terms(widths: IntVector) -> int:
    """How many of the last terms the walk handles inside its lanes."""
    fitting = int(np.searchsorted(np.cumsum(widths[::-1]), _MOST_INNER_COLUMNS, "right"))
    return max(min(fitting, _MOST_INNER_TERMS, len(widths) - _FEWEST_OUTER_TERMS), 0)


def lane_seconds(widths: IntVector, inner: int) -> float:
    """All the models that share one choice of the outer terms."""
    columns, width = float(widths.sum()), float(np.sort(widths)[:inner].max(initial=1))
    return 3e-6 + columns**2 / 2 * _pass(columns) + 2**inner * (1e-9 + 1e-9 * width**3)


def _walk_seconds(widths: IntVector) -> float:
    inner = inner_terms(np.sort(widths)[::-1])
    return 2e-3 + 2.0 ** min(len(widths) - inner, 200) * lane_seconds(widths, inner)


def _pass(length: float) -> float:
    """Projecting one vector off another."""
    return 1e-8 + 2e-10 * length
