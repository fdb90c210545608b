"""The best models seen so far: one of each size, and the top few by the criterion."""

from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np

from engine.core.arrays import BoolMatrix, BoolVector, IntMatrix, IntVector, Vector
from engine.core.kernels import kernel, subroutine
from engine.search.regression.criteria import Penalty

# A challenger must win by more than rounding error, or tied models would all be searched.
CLEARLY = 1 - 1e-11
_HUGE = 1e300


class Leaders(NamedTuple):
    """Place k holds the lowest rss of size k, up to `max_size`; later places hold the top."""

    models: BoolMatrix
    rss: Vector
    df: IntVector
    scores: Vector
    last: IntVector  # one number: the place of the worst of the top

    @classmethod
    def empty(cls, terms: int, max_size: int, top: int) -> Self:
        places = max_size + 1 + top
        return cls(
            np.zeros((places, terms), dtype=np.bool_),
            np.full(places, np.inf),
            np.zeros(places, dtype=np.int64),
            np.full(places, np.inf),
            np.array([max_size + 1]),
        )

    def seated(self) -> tuple[BoolMatrix, Vector, IntVector]:
        """The models in the places that are taken, with their rss and df."""
        taken = np.isfinite(self.rss)
        return self.models[taken], self.rss[taken], self.df[taken]

    def copy(self) -> Self:
        return deepcopy(self)


@subroutine()
def _seat(
    leaders: Leaders, place: int, model: BoolVector, rss: float, df: int, score: float
) -> None:
    for term in range(len(model)):
        leaders.models[place, term] = model[term]
    leaders.rss[place], leaders.df[place], leaders.scores[place] = rss, df, score


@subroutine()
def offer(
    leaders: Leaders, penalty: Penalty, model: BoolVector, rss: float, size: int, df: int
) -> None:
    if size > penalty.max_size or df > penalty.max_df:
        return
    score = rss * penalty.scale[df] * penalty.size_scale[size] + penalty.shift[df]
    if rss < CLEARLY * leaders.rss[size]:
        _seat(leaders, size, model, rss, df, score)
    if not score < CLEARLY * leaders.scores[leaders.last[0]]:
        return
    top = range(penalty.max_size + 1, len(leaders.rss))
    for place in top:
        term = 0
        while term < len(model) and leaders.models[place, term] == model[term]:
            term += 1
        if term == len(model) and leaders.rss[place] < np.inf:
            return
    _seat(leaders, leaders.last[0], model, rss, df, score)
    for place in top:
        if leaders.scores[place] > leaders.scores[leaders.last[0]]:
            leaders.last[0] = place


@subroutine()
def rss_to_beat(leaders: Leaders, penalty: Penalty, size: int, df: int, by_size: bool) -> float:
    """No model of this size, and of at least this df, is wanted unless its rss is lower."""
    # No branches: with them, numba counts references to every array on each call.
    allowed, row = (size <= penalty.max_size) & (df <= penalty.max_df), min(size, penalty.max_size)
    room = leaders.scores[leaders.last[0]] - penalty.shift[df]
    limit = room / (penalty.scale[df] * penalty.size_scale[size])
    limit = max(limit, min(leaders.rss[row], _HUGE * by_size))
    return CLEARLY * min(limit, _HUGE * allowed)


@kernel()
def offer_all(
    leaders: Leaders,
    penalty: Penalty,
    shared: BoolVector,
    extras: IntMatrix,
    rss: Vector,
    size: IntVector,
    df: IntVector,
) -> None:
    """Offer the `shared` terms with each row of `extras`, which -1 pads."""
    model = shared.copy()
    for index in range(len(extras)):
        for term in extras[index]:
            if term >= 0:
                model[term] = True
        offer(leaders, penalty, model, rss[index], size[index], df[index])
        for term in extras[index]:
            if term >= 0:
                model[term] = False


def members(models: BoolMatrix) -> IntMatrix:
    """Each model's terms, padded with -1."""
    sizes = models.sum(axis=1)
    listed = np.full((len(models), sizes.max(initial=0)), -1)
    listed[np.arange(listed.shape[1]) < sizes[:, None]] = np.nonzero(models)[1]
    return listed
