"""Judges' rankings, as arrays of shape (items, judges)."""


def noisy_ranks(rng, items, judges, noise):
    """Each judge sees the items' true places, 0 to 1, through normal noise of this deviation."""
    seen = rng.permutation(items)[:, None] / items + rng.normal(0, noise, (items, judges))
    return seen.argsort(axis=0).argsort(axis=0) + 1.0


def as_columns(ranks):
    return {f"item{number}": row for number, row in enumerate(ranks)}


def disagreements(ranks, order):
    ordered = ranks[list(order)]
    return sum(int((ordered[at + 1 :] < row).sum()) for at, row in enumerate(ordered))
