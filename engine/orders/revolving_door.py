"""The revolving-door order: subsets of one size, each one swap from the last."""

from collections.abc import Iterable
from math import comb

from engine.orders import require_rank


def rank(subset: Iterable[int]) -> int:
    position = 0
    for size, element in enumerate(sorted(subset), start=1):
        position = comb(element + 1, size) - 1 - position
    return position


def unrank(rank: int, elements: int, size: int) -> tuple[int, ...]:
    """The subset at this rank, ascending, among those of `size` out of `elements`."""
    require_rank(rank, comb(elements, size))
    subset = []
    for remaining in range(size, 0, -1):
        # Bisect for the largest element with comb(element, remaining) <= rank.
        low, high = remaining - 1, elements
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if comb(middle, remaining) <= rank else (low, middle)
        subset.append(low)
        rank = comb(low + 1, remaining) - 1 - rank
        elements = low
    return tuple(reversed(subset))
