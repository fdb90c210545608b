"""The consensus under each rule."""

from functools import partial

import numpy as np

from engine.core.arrays import Matrix
from engine.core.runner import INLINE, Runner
from engine.ranking.consensus.kemeny import kemeny_order
from engine.ranking.consensus.results import (
    ITERATIONS,
    Consensus,
    Rule,
    Tally,
    default_starts,
    spearman_unit,
)
from engine.ranking.consensus.squares import squared_order
from engine.ranking.consensus.tally import tally


def aggregate_ranks(
    ranks: Matrix,
    rule: Rule = "kemeny",
    starts: int | None = None,
    iterations: int = ITERATIONS,
    seed: int = 0,
    runner: Runner = INLINE,
) -> tuple[Consensus, Tally]:
    """For `ranks` of shape (items, judges), in which lower is better and NaN is a gap."""
    ranks = np.require(ranks, np.float64, ["C", "W"])
    votes, starts = runner.once(partial(tally, ranks)), starts or default_starts(rule, *ranks.shape)
    if rule == "borda":
        return borda_order(votes.leads), votes
    if rule == "kemeny":
        return kemeny_order(votes.wins, starts, iterations, seed, runner), votes
    signed = ranks if rule == "squared_kendall" else None
    return squared_order(votes.leads, signed, starts, seed, runner), votes


def borda_order(leads: Matrix) -> Consensus:
    """Saporta's P9, the highest sum of Spearman's coefficients. Ties keep the items' order."""
    size, scores = len(leads), leads.sum(axis=1)
    order = np.argsort(-scores, kind="stable")
    criterion = float(scores[order] @ np.arange(size - 1, -size, -2)) / spearman_unit(size)
    return Consensus(order=order, criterion=criterion, bound=criterion, exact=True)
