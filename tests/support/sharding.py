"""Run a computation as the workers would at their most awkward."""

import random

from engine.core.replay import Pace, Round, advance

BLOCK_BY_BLOCK = Pace(inline=0, shortest_shard=0, longest_shard=0)


def run_sharded(computation, pace=BLOCK_BY_BLOCK):
    """Suspend at every round and compute its shards, from a replay, in a shuffled order.

    `computation` takes a runner. Returns its value and the number of rounds.
    """
    outcome, rounds = advance(computation, pace=pace), 0
    while isinstance(outcome, Round):
        replayed = advance(computation, outcome.journal, pace=pace)
        shards = random.Random(rounds).sample(outcome.shards, len(outcome.shards))
        partials = {shard: replayed.compute(shard.blocks) for shard in shards}
        in_order = [partials[shard] for shard in outcome.shards]
        outcome, rounds = advance(computation, outcome.journal, in_order, pace), rounds + 1
    return outcome, rounds
