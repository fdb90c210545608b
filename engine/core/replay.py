"""Suspend a computation at a large round, and resume it anywhere by replaying its journal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine.core.codec import decode, encode
from engine.core.runner import INLINE, Runner


@dataclass(frozen=True, kw_only=True)
class Pace:
    """Estimated seconds that decide where blocks run. They never change a result."""

    inline: float = 0.3
    shortest_shard: float = 0.1
    longest_shard: float = 1.0


class DivergedError(RuntimeError):
    """The computation did not retrace its journal, as may happen on another type of CPU."""


class Entry(NamedTuple):
    """A finished `once` or `map`."""

    blocks: int | None  # None for `once`
    progress: float
    parts: list[bytes]


class Shard(NamedTuple):
    blocks: range
    progress: float  # what finishing it adds to the job's


@dataclass(frozen=True, eq=False, kw_only=True)
class Round:
    """Where a computation was suspended."""

    work: Callable[[Any], Any]
    blocks: Sequence[Any]
    shards: list[Shard]
    progress: float
    journal: bytes

    def compute(self, blocks: range) -> bytes:
        return encode(INLINE.map(self.work, [self.blocks[index] for index in blocks], seconds=0))


def advance[Value](
    computation: Callable[[Runner], Value],
    journal: bytes | None = None,
    partials: Sequence[bytes] | None = None,
    pace: Pace = Pace(),
) -> Value | Round:
    """Run `computation` to its end, or to its next large round.

    With a round's `journal` alone this returns to that round, ready to compute its shards. With
    their `partials` too, in order, it goes on from there.
    """
    entries, suspended_at = ({}, None) if journal is None else decode(journal)
    if suspended_at and partials is not None:
        key, entry = suspended_at
        entries[key] = entry._replace(parts=list(partials))
        suspended_at = None
    try:
        return computation(_Replay(entries, suspended_at, pace))
    except _Suspended as suspension:
        return suspension.round


class _Suspended(BaseException):
    def __init__(self, round: Round) -> None:
        self.round = round


class _Replay(Runner):
    def __init__(
        self, entries: dict[str, Entry], returning_to: tuple[str, Entry] | None, pace: Pace
    ) -> None:
        self._entries = entries
        self._returning_to = returning_to
        self._pace = pace
        self._inline_seconds = 0.0 if returning_to else pace.inline
        self._path = [0]  # calls so far, at each depth of `once`
        self._progress, self._part_end = 0.0, 1.0

    def map[Block, Value](
        self,
        work: Callable[[Block], Value],
        blocks: Sequence[Block],
        *,
        seconds: float | Sequence[float],
    ) -> list[Value]:
        key = self._next_key()
        if key not in self._entries:
            costs = np.maximum(np.broadcast_to(seconds, len(blocks)), 1e-6)
            entry = Entry(len(blocks), self._part_end, [])
            if costs.sum() > self._inline_seconds:
                raise _Suspended(self._round(work, blocks, costs, key, entry))
            self._inline_seconds -= costs.sum()
            entry.parts.append(encode(INLINE.map(work, blocks, seconds=seconds)))
            self._entries[key] = entry
        return [result for part in self._recall(key, len(blocks)) for result in part]

    def once[Value](self, step: Callable[[], Value]) -> Value:
        key = self._next_key()
        if key not in self._entries:
            self._path.append(0)
            try:
                value = INLINE.once(step)
            finally:
                self._path.pop()
            for inner in [other for other in self._entries if other.startswith(f"{key}.")]:
                del self._entries[inner]
            self._entries[key] = Entry(None, self._progress, [encode(value)])
        return self._recall(key, None)[0]

    @contextmanager
    def part(self, share: float) -> Iterator[None]:
        outer_end = self._part_end
        self._part_end = self._progress + share * (outer_end - self._progress)
        try:
            yield
        finally:
            self._progress, self._part_end = self._part_end, outer_end

    def _next_key(self) -> str:
        self._path[-1] += 1
        return ".".join(map(str, self._path))

    def _recall(self, key: str, blocks: int | None) -> list[Any]:
        # Fresh results are decoded too, so that a first run and a replay see the very same values.
        entry = self._entries[key]
        if entry.blocks != blocks:
            raise DivergedError(f"Step {key} had {entry.blocks} blocks and now has {blocks}.")
        self._progress = entry.progress
        return [decode(part) for part in entry.parts]

    def _round(
        self, work: Callable[[Any], Any], blocks: Sequence[Any], costs: Any, key: str, entry: Entry
    ) -> Round:
        if self._returning_to:
            planned_key, planned = self._returning_to
            if (planned_key, planned.blocks) != (key, entry.blocks):
                raise DivergedError(f"Round {planned_key} is not where it was planned.")
        elapsed = np.concatenate([[0.0], np.cumsum(costs)])
        progress_per_second = (self._part_end - self._progress) / elapsed[-1]
        shards, first = [], 0
        while first < len(blocks):
            # Shards shrink toward the end, so that workers finish together.
            length = np.clip(
                (elapsed[-1] - elapsed[first]) / 8,
                self._pace.shortest_shard,
                self._pace.longest_shard,
            )
            end = max(
                first + 1, int(np.searchsorted(elapsed, elapsed[first] + length, "right")) - 1
            )
            progress = float((elapsed[end] - elapsed[first]) * progress_per_second)
            shards.append(Shard(range(first, end), progress))
            first = end
        return Round(
            work=work,
            blocks=blocks,
            shards=shards,
            progress=self._progress,
            journal=encode((self._entries, (key, entry))),
        )
