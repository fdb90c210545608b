"""What a search for a consensus finds, and how long it takes."""

from dataclasses import dataclass
from math import factorial
from typing import Literal

from engine.core.arrays import IntMatrix, IntVector, Matrix

Rule = Literal["kemeny", "borda", "squared_spearman", "squared_kendall"]

LARGEST_ENUMERATED = 11
LARGEST_PROGRAMME = 500  # items that no majority separates
ITERATIONS = 200_000
MOST_VOTES = 10**7  # held at once, for the bound of Kendall's squares


@dataclass(frozen=True, eq=False)
class Tally:
    wins: IntMatrix  # [i, j]: the judges who put item i ahead of item j
    leads: Matrix  # [i, k]: the items that judge k puts behind item i, less those ahead of it


@dataclass(frozen=True, eq=False, kw_only=True)
class Consensus:
    order: IntVector  # best first
    criterion: float
    bound: float  # no order has a higher criterion
    exact: bool
    starts: int = 0
    starts_reaching_best: int = 0


def pairs_of(items: int) -> int:
    return items * (items - 1) // 2


def spearman_unit(items: int) -> int:
    """The sum of squared leads in a complete ranking without ties."""
    return items * (items**2 - 1) // 3


def tally_seconds(items: int, judges: int) -> float:
    return items**2 * (4e-10 * judges + 1e-8)


def start_seconds(rule: Rule, items: int, judges: int) -> float:
    if rule == "kemeny":
        return 5e-5 + 1.5e-6 * items * min(items, 50) + 5e-8 * items**2
    return 3e-5 + items**2 * (judges + 100) * 1.3e-9


def default_starts(rule: Rule, items: int, judges: int) -> int:
    most = 8 if rule == "kemeny" else 100
    return min(most, max(2, int(10 / start_seconds(rule, items, judges))))


def enumeration_seconds(items: int, judges: int) -> float:
    return factorial(items) / 2 * (5e-9 + 2e-10 * min(judges, pairs_of(items)))
