"""How a long computation is split, without its knowing where the pieces run.

A long function takes a `Runner` and hands it each round of independent blocks::

    def rejections(sample, replicates, seed, runner=INLINE):
        null = runner.once(partial(fit_null, sample))
        counts = runner.map(partial(count, null, seed), spans(replicates, 500), seconds=0.01)
        return sum(counts)

`INLINE` simply loops. A worker's runner (`engine.core.replay`) leaves the function at a large
round, spreads the blocks over shards, and calls the function again from the top once their results
are stored. Hence three rules: the function is deterministic; whatever is slow, or decides the plan
by floating-point arithmetic, goes through `once` or `map`; and what those return fits the `codec`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_stop: ContextVar[Event | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """Nobody wants the result any more. Not an `Exception`, so that no handler swallows it."""


class Runner:
    def map[Block, Value](
        self,
        work: Callable[[Block], Value],
        blocks: Sequence[Block],
        *,
        seconds: float | Sequence[float],
    ) -> list[Value]:
        """One round: `work` on every block, with the results in block order.

        `seconds` estimates the time of a block, or of each; it only groups blocks into shards.
        Blocks are best kept between 5 ms and half a second. `work` runs inline whatever it calls,
        so it must not use this runner, nor change anything that another block reads.
        """
        results = []
        for block in blocks:
            checkpoint()
            results.append(work(block))
        return results

    def once[Value](self, step: Callable[[], Value]) -> Value:
        """The value of `step`, computed once per job.

        `step` may itself use this runner. Its rounds are forgotten when it returns, which keeps a
        loop of many rounds cheap to resume.
        """
        checkpoint()
        return step()

    @contextmanager
    def part(self, share: float) -> Iterator[None]:
        """Count the enclosed work as this share of the progress still to be made.

        A round takes all that is left of the part that it is in.
        """
        yield


INLINE = Runner()


def spans(total: int, size: int) -> list[range]:
    """Cut 0 .. total - 1 into blocks of a fixed size."""
    return [range(start, min(start + size, total)) for start in range(0, total, size)]


def checkpoint() -> None:
    """Leave a long loop if its job has been cancelled."""
    if (stop := _stop.get()) is not None and stop.is_set():
        raise Stopped


@contextmanager
def stopping_on(stop: Event) -> Iterator[None]:
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)
