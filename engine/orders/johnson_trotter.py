"""The Steinhaus-Johnson-Trotter order: permutations, each one adjacent swap from the last."""

from collections.abc import Sequence
from math import factorial

from engine.orders import require_rank


def rank(permutation: Sequence[int]) -> int:
    if sorted(permutation) != list(range(len(permutation))):
        raise ValueError(f"{permutation} is not a permutation of 0 to {len(permutation) - 1}.")
    position = 0
    for element in range(1, len(permutation)):
        place = sum(other < element for other in permutation[: permutation.index(element)])
        # Each element sweeps leftward through the even ranks of the smaller ones, then back.
        position = position * (element + 1) + (place if position % 2 else element - place)
    return position


def unrank(rank: int, elements: int) -> tuple[int, ...]:
    require_rank(rank, factorial(elements))
    places = []
    for element in reversed(range(elements)):
        rank, step = divmod(rank, element + 1)
        places.append(step if rank % 2 else element - step)
    permutation: list[int] = []
    for element, place in enumerate(reversed(places)):
        permutation.insert(place, element)
    return tuple(permutation)
