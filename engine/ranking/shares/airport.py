"""The airport game, in which a coalition is worth its best member's value (Młodak, section 2)."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.kernels import kernel


@dataclass(frozen=True, eq=False)
class Shares:
    shapley: Vector
    owen: Vector


def airport_shares(values: Vector, unions: IntVector | None = None) -> Shares:
    """For values of 0 or more, and unions numbered from 0. Without unions, Owen's is Shapley's."""
    order = np.argsort(values)  # equal values get equal shares in any order
    rising = values[order]

    def divided(members: IntVector) -> Vector:
        shares = np.empty(len(values))
        _divide(rising, members, np.bincount(members), order, shares)
        return shares

    shapley = divided(np.zeros(len(values), dtype=np.int64))
    return Shares(shapley, shapley if unions is None else divided(unions[order]))


@kernel()
def _divide(
    rising: Vector, unions: IntVector, left: IntVector, order: IntVector, shares: Vector
) -> None:
    """Each step up is split equally among the unions that reach it, then among their members."""
    settled, owed = np.zeros(len(left)), np.zeros(len(left))
    active = 0
    for members in left:
        active += members > 0
    reached = per_union = 0.0
    for i in range(len(rising)):
        union = unions[i]
        per_union += (rising[i] - reached) / active
        reached = rising[i]
        owed[union] += (per_union - settled[union]) / left[union]
        settled[union] = per_union
        shares[order[i]] = owed[union]
        left[union] -= 1
        active -= left[union] == 0
