"""Seconds of one core for the family's steps, for costs and for sharding alike."""

from collections.abc import Sequence


def rotation_seconds(groups: int, width: int) -> float:
    """One start of the Flury-Gautschi algorithm."""
    return 2e-4 + 4e-9 * groups * width**3 * (10 + 3 * width)


def schott_seconds(groups: int, width: int, dimensions: int) -> float:
    size = dimensions * max(width - dimensions, 1)
    return groups * (1e-5 + 3e-7 * width**2 + 1e-9 * width**3 + 5e-9 * size**2) + 1e-10 * size**3


def ascent_seconds(groups: int, width: int, dimensions: int) -> float:
    """One start of simultaneous components."""
    return 50 * (1e-4 + groups * (3e-6 + 1e-9 * width**2 * (2 + dimensions)))


def fold_seconds(rows: float, groups: int, width: int, models: Sequence[str]) -> float:
    """To fit the models without so many rows, and to classify those."""
    rules = sum(1 if model == "equal" else groups for model in models)
    fitting = 2e-4 * len(models) + 1e-9 * rules * width**3
    turning = ("common" in models) * rotation_seconds(groups, width) / 2
    return fitting + turning + rows * (rules * width * (2e-9 + 6e-11 * width) + 2e-8 * groups)


def replicate_seconds(groups: int, width: int, common: int) -> float:
    """To fit so many common axes again, from a good start."""
    if common >= width - 1:
        return rotation_seconds(groups, width) / 2
    return 20 * (2e-4 + common * (1e-4 + groups * width**2 * (1e-7 + 1e-9 * width)))
