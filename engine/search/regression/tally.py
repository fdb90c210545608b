"""The running state of a search: its leaders, and what it has spent."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from engine.core.arrays import BoolMatrix, BoolVector, IntMatrix, IntVector, Vector
from engine.core.runner import Runner, checkpoint
from engine.search.regression.criteria import Penalty, Yardstick
from engine.search.regression.leaders import Leaders, members, offer_all
from engine.search.regression.plan import Effort

_BATCH_SECONDS = 0.2
_CALL_SECONDS = 5e-5


class Fit(Protocol):
    """A way to fit the response on any subset of the terms."""

    @property
    def yardstick(self) -> Yardstick: ...

    @property
    def terms(self) -> IntVector:
        """The regression's terms that are searched. Models are subsets of these."""

    @property
    def widths(self) -> IntVector:
        """Each term's number of columns."""

    @property
    def parents(self) -> IntMatrix:
        """The two terms that must be in a model with each term; itself stands for none."""

    def measure(self, shared: BoolVector, extras: IntMatrix) -> tuple[Vector, IntVector]:
        """The rss and df of the `shared` terms with each row of `extras`, which -1 pads."""

    def seconds(self, shared: int, extra: int) -> float:
        """An estimate for one model with these numbers of shared and extra columns."""


class Account(NamedTuple):
    """What a tally can be stored as."""

    leaders: Leaders
    spent: Effort


@dataclass(eq=False)
class Tally:
    fit: Fit
    penalty: Penalty
    leaders: Leaders
    allowance: Effort
    spent: Effort = Effort(0, 0.0)  # noqa: RUF009

    @classmethod
    def start(cls, fit: Fit, penalty: Penalty, top: int, allowance: Effort) -> Self:
        tally = cls(fit, penalty, Leaders.empty(len(fit.widths), penalty.max_size, top), allowance)
        tally.score(tally.base[None])
        return tally

    @property
    def base(self) -> BoolVector:
        return np.zeros(len(self.fit.widths), dtype=np.bool_)

    @property
    def left(self) -> Effort:
        models, seconds = self.allowance
        return Effort(max(models - self.spent.models, 0), max(seconds - self.spent.seconds, 0))

    @property
    def exhausted(self) -> bool:
        return not all(self.left)

    @property
    def best(self) -> BoolVector:
        return self.leaders.models[self.leaders.scores.argmin()].copy()

    def charge(self, models: int, seconds: float) -> None:
        self.spent = Effort(self.spent.models + models, self.spent.seconds + seconds)

    def measure(self, shared: BoolVector, extras: IntMatrix) -> tuple[Vector, IntVector, Vector]:
        """Fit and offer models. Returns rss, df and score; those past the allowance are inf."""
        rss, df = np.full(len(extras), np.inf), np.zeros(len(extras), dtype=np.int64)
        size = np.count_nonzero(shared) + (extras >= 0).sum(axis=1)
        extra_columns = int(self.fit.widths[extras[extras >= 0]].sum()) // max(len(extras), 1)
        each = self.fit.seconds(int(self.fit.widths[shared].sum()), extra_columns)
        done = 0
        while done < len(extras) and not self.exhausted:
            checkpoint()
            affordable = math.ceil(min(self.left.seconds, _BATCH_SECONDS) / each)
            batch = slice(done, done + min(affordable, self.left.models, len(extras) - done))
            rss[batch], df[batch] = self.fit.measure(shared, extras[batch])
            count, done = batch.stop - done, batch.stop
            self.charge(count, count * each + _CALL_SECONDS)
        offer_all(self.leaders, self.penalty, shared, extras, rss, size, df)
        return rss, df, self.penalty.scores(rss, size, df)

    def score(self, models: BoolMatrix) -> Vector:
        return self.measure(self.base, members(models))[2]

    def fork(self, allowance: Effort) -> Self:
        return replace(self, leaders=self.leaders.copy(), allowance=allowance, spent=Effort(0, 0.0))

    def absorb(self, account: Account) -> None:
        models, rss, df = account.leaders.seated()
        size = models.sum(axis=1)
        offer_all(self.leaders, self.penalty, self.base, members(models), rss, size, df)
        self.charge(*account.spent)

    def round[Block, Value](
        self,
        work: Callable[[Self, Block], Value],
        blocks: Sequence[Block],
        each: Effort,
        runner: Runner,
        seconds: float | None = None,
    ) -> list[Value]:
        """Give each block a fork with the leaders as they now stand, and merge what they find."""

        def run(block: Block) -> tuple[Account, Value]:
            fork = self.fork(each)
            value = work(fork, block)
            return Account(fork.leaders, fork.spent), value

        outcomes = runner.map(run, blocks, seconds=each.seconds if seconds is None else seconds)
        for account, _ in outcomes:
            self.absorb(account)
        return [value for _, value in outcomes]

    def once[Value](self, step: Callable[[], Value], runner: Runner) -> Value:
        """`Runner.once` for a step that changes this tally."""

        def run() -> tuple[Value, Account]:
            return step(), Account(self.leaders, self.spent)

        value, (self.leaders, self.spent) = runner.once(run)
        return value


def with_parents(fit: Fit, models: BoolMatrix) -> BoolMatrix:
    closed = models.copy()
    model, term = np.nonzero(models)
    closed[model[:, None], fit.parents[term]] = True
    return closed


def without_orphans(fit: Fit, models: BoolMatrix) -> BoolMatrix:
    return models & models[..., fit.parents[:, 0]] & models[..., fit.parents[:, 1]]
