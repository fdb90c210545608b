"""Minimal-change orders, each with rank and unrank on integers of any size.

Ranks and elements count from 0. To rank is to find an object's position; Banks and Olszewski use
the word for the inverse.
"""

import numpy as np


def require_rank(rank: int, total: int) -> None:
    if not 0 <= rank < total:
        raise ValueError(f"Rank {rank} is outside 0 to {total - 1}.")


def spread_ranks(total: int, count: int, rng: np.random.Generator) -> list[int]:
    """One random rank from each of `count` equal strides, or every rank if there are no more.

    Fixed strides, as Banks and Olszewski propose, freeze some elements and tie others together.
    """
    count = min(count, total)
    # Eight spare bytes make the bias of the remainder negligible.
    width = total.bit_length() // 8 + 9
    noise = rng.bytes(width * count)
    ranks = []
    for stride in range(count):
        start, end = stride * total // count, (stride + 1) * total // count
        draw = int.from_bytes(noise[stride * width : (stride + 1) * width])
        ranks.append(start + draw % (end - start))
    return ranks
