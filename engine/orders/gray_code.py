"""The reflected Gray code: all subsets, as bit masks, each one bit from the last."""


def unrank(rank: int) -> int:
    if rank < 0:
        raise ValueError(f"Rank {rank} is negative.")
    return rank ^ (rank >> 1)


def rank(code: int) -> int:
    if code < 0:
        raise ValueError(f"Code {code} is negative.")
    shift = 1
    while code >> shift:
        code ^= code >> shift
        shift *= 2
    return code
