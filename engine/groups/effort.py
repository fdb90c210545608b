"""Seconds of one core for the family's steps, for costs and for sharding alike."""

import math
from collections.abc import Sequence

FOLD_SWEEPS = 30  # the most for common axes that discriminant analysis only compares
CHOSEN_STARTS = 4  # for those that it keeps
_WIDEST_WHOLE_HIERARCHY = 12


def rotation_seconds(groups: int, width: int, most_sweeps: float = math.inf) -> float:
    """One start of the Flury-Gautschi algorithm."""
    return 1e-4 + min(25 + 1.5 * width, most_sweeps) * _sweep_seconds(groups, width)


def schott_seconds(groups: int, width: int, dimensions: int) -> float:
    size = dimensions * max(width - dimensions, 1)
    each = 2e-6 + width**2 * (1e-7 + 3e-10 * width) + 1e-10 * size**2
    return groups * each + size**2 * (8e-9 + 2e-11 * size)


def ascent_seconds(groups: int, width: int, dimensions: int) -> float:
    """One start of simultaneous components."""
    steps = 12 + 3 * max(min(dimensions - 1, width - dimensions), 0) ** 0.7 * width**0.5
    return steps * (4e-5 + groups * (1.2e-6 + 5e-10 * width**2 * (2 + dimensions)))


def fold_seconds(rows: float, groups: int, width: int, models: Sequence[str]) -> float:
    """To fit the models without so many rows, and to classify those."""
    rules = sum(1 if model == "equal" else groups for model in models)
    leaving = 6e-6 * min(rows, groups) + 2.5e-9 * groups * width**2
    fitting = 3e-5 * len(models) + rules * (1.5e-6 + 3e-10 * width**3)
    turning = ("common" in models) * rotation_seconds(groups, width, FOLD_SWEEPS)
    each = rules * width * (1e-9 + 2.5e-11 * width) + 2.5e-9 * (groups * len(models) + width)
    return leaving + fitting + turning + rows * each


def partial_counts(width: int, common: int | None) -> list[int]:
    """The numbers of common axes that are worth a model in Flury's hierarchy."""
    return [n for n in range(1, width - 1) if n == common or width <= _WIDEST_WHOLE_HIERARCHY]


def replicate_seconds(groups: int, width: int, common: int) -> float:
    """To fit so many common axes again, from a good start."""
    if common >= width - 1:
        return 1e-4 + (15 + width / 4) * _sweep_seconds(groups, width)
    return 5 * (1e-4 + common * (7e-5 + groups * width**2 * (1e-7 + 1e-9 * width)))


def _sweep_seconds(groups: int, width: int) -> float:
    return 2e-6 + width**2 * (2e-8 + 6e-10 * groups * width)
