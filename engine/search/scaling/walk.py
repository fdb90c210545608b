"""Every subset of one size, in the revolving-door order."""

from functools import partial

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import Runner, checkpoint, spans
from engine.core.simulation import stream
from engine.orders.revolving_door import unrank
from engine.search.scaling.descent import chain
from engine.search.scaling.fitting import ROUGH, refined
from engine.search.scaling.problem import Problem, spare_distances
from engine.search.scaling.starts import shaken

Leaders = list[tuple[float, tuple[int, ...]]]  # stresses with their subsets, rising

_STRETCH_SECONDS = 0.1
_MOST_BLOCKS = 4000


@kernel()
def _follow(subset: IntVector, subsets: IntMatrix) -> None:
    """Fill the rows with the subsets from this one on. `subset` ends with the element count."""
    size = subsets.shape[1]
    for row in range(len(subsets)):
        for at in range(size):
            subsets[row, at] = subset[at]
        # From the largest element down, they run upward and downward by turns.
        for at in range(size):
            if (size - at) % 2:
                if subset[at] + 1 < subset[at + 1]:
                    if at:
                        subset[at - 1] = subset[at]
                    subset[at] += 1
                    break
            elif subset[at] > at:
                subset[at] -= 1
                if at and subset[at - 1] == subset[at]:
                    subset[at - 1] = at - 1
                break


def subsets_at(ranks: range, elements: int, size: int) -> IntMatrix:
    subsets = np.empty((len(ranks), size), dtype=np.int64)
    _follow(np.array([*unrank(ranks.start, elements, size), elements]), subsets)
    return subsets


class Scoreboard:
    """Scores subsets that are near one another, and keeps the best."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        observed = (problem.delta if problem.by_pairs else problem.delta[:0]) >= 0
        self._spare = spare_distances(observed, problem.dimensions)
        self._places = problem.effort.finalists
        self.leaders: Leaders = []

    def score(self, subsets: IntMatrix, start: Matrix) -> Vector:
        """Their stresses, which are too high for those that could not join the leaders."""
        checkpoint()
        leading = np.full(self._places, np.inf)
        leading[: len(self.leaders)] = [stress for stress, _ in self.leaders]
        stresses = chain(self._problem, subsets, start, self._spare, leading, ROUGH, 60)
        best = np.argsort(stresses, kind="stable")[: self._places]
        self.enter([(float(stresses[at]), tuple(sorted(subsets[at].tolist()))) for at in best])
        return stresses

    def enter(self, entries: Leaders) -> None:
        self.leaders = merged(self._problem, [self.leaders, entries])


def merged(problem: Problem, boards: list[Leaders]) -> Leaders:
    lowest: dict[tuple[int, ...], float] = {}
    places = problem.effort.finalists
    for stress, subset in sorted(entry for board in boards for entry in board):
        if stress < np.inf and len(lowest) < places:
            lowest.setdefault(subset, stress)
    return [(stress, subset) for subset, stress in lowest.items()]


def walk(problem: Problem, size: int, start: Matrix, seed: int, runner: Runner) -> Leaders:
    """A chain stays near its first map, so a short walk is made again from other local minima."""
    effort = problem.effort
    total, stretch = effort.subsets(size), effort.affordable(_STRETCH_SECONDS)
    # A block's first subsets have no leaders to fall behind, so blocks must not be too short.
    parts = spans(total, max(stretch, 16 * effort.finalists, total // _MOST_BLOCKS))
    blocks = [(lap, ranks) for lap in range(effort.laps(size)) for ranks in parts]
    seconds = [len(ranks) * effort.subset_seconds for _, ranks in blocks]
    work = partial(_walk_block, problem, size, start, seed)
    return merged(problem, runner.map(work, blocks, seconds=seconds))


def _walk_block(
    problem: Problem, size: int, start: Matrix, seed: int, block: tuple[int, range]
) -> Leaders:
    (lap, ranks), effort, board = block, problem.effort, Scoreboard(problem)
    if lap:
        rng = stream(seed, size, lap, 3)
        dropped = problem.droppable(rng.permutation(effort.elements), size)
        start = refined(problem, dropped, shaken(problem, dropped, start, lap, rng), ROUGH).points
    for stretch in spans(len(ranks), effort.affordable(_STRETCH_SECONDS)):
        board.score(subsets_at(ranks[stretch.start : stretch.stop], effort.elements, size), start)
    return board.leaders
