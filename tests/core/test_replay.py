from functools import partial
from threading import Event

import numpy as np
import pytest

from engine.core.codec import decode, encode
from engine.core.dataset import Categories
from engine.core.replay import DivergedError, Pace, Round, advance
from engine.core.runner import INLINE, Stopped, spans, stopping_on
from engine.core.simulation import stream
from tests.support.sharding import BLOCK_BY_BLOCK, run_sharded


def climb(runner, calls=None):
    """Rounds whose plans depend on the rounds before."""

    def draw(level, block):
        if calls is not None:
            calls.append((level, block.start))
        return stream(1, level, block.start).random(len(block)).sum()

    def step(level, total):
        return total + sum(runner.map(partial(draw, level), spans(int(total), 4), seconds=0.05))

    total = 10.0
    for level in range(6):
        with runner.part(1 / (6 - level)):
            total = runner.once(partial(step, level, total))
    return total


@pytest.mark.parametrize("pace", [BLOCK_BY_BLOCK, Pace(), Pace(inline=100)])
def test_grouping_changes_nothing_and_no_block_is_redone(pace):
    inline_calls, sharded_calls = [], []
    expected = climb(INLINE, inline_calls)
    assert run_sharded(partial(climb, calls=sharded_calls), pace)[0] == expected
    assert sorted(sharded_calls) == inline_calls


def test_a_small_computation_is_never_suspended():
    assert advance(lambda runner: runner.map(abs, [-1, -2], seconds=0.01)) == [1, 2]


def test_progress_rises_by_the_declared_shares():
    outcome, starts = advance(climb, pace=BLOCK_BY_BLOCK), []
    while isinstance(outcome, Round):
        starts.append(outcome.progress)
        assert sum(shard.progress for shard in outcome.shards) == pytest.approx(1 / 6)
        partials = [outcome.compute(shard.blocks) for shard in outcome.shards]
        outcome = advance(climb, outcome.journal, partials, BLOCK_BY_BLOCK)
    assert starts == pytest.approx(np.arange(6) / 6)


def test_a_replay_with_another_plan_is_noticed():
    planned = advance(lambda runner: runner.map(abs, range(5), seconds=1))
    with pytest.raises(DivergedError):
        advance(lambda runner: runner.map(abs, range(6), seconds=1), planned.journal)


def test_a_round_stops_between_blocks():
    stop, seen = Event(), []
    with stopping_on(stop), pytest.raises(Stopped):
        INLINE.map(lambda block: (seen.append(block), stop.set()), range(5), seconds=0)
    assert seen == [0]


def test_codec_keeps_types_and_bits():
    columns = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    plain = {(1, "a"): [2**200, 0.1, float("inf"), None, b"\0", np.float32(0.1), np.True_]}
    restored, array, record = decode(encode((plain, columns, Categories(np.arange(2), ["a"]))))
    assert repr(restored) == repr(plain)
    assert array.tolist() == columns.tolist()
    assert np.isfortran(array)
    assert array.flags.writeable
    assert isinstance(record, Categories)


def test_codec_refuses_what_is_not_data():
    with pytest.raises(TypeError, match="Event"):
        encode(Event())
