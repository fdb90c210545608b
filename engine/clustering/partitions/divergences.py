"""Csiszár's divergences between two sets of probabilities, and the classes found with them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector

Divergence = Literal["hellinger", "chi_square", "kullback_leibler", "reverse_kl", "variation"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Classes:
    labels: IntVector  # the class of each interval between the cuts, or of each category; from 0
    cuts: Vector | None  # an interval includes its upper end
    probabilities: Matrix  # (2, classes)
    exact: bool
    unbounded: bool = False  # some partition has an infinite divergence
    curves: Matrix | None = None  # to draw: a row of values, and one of each density


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def contributions(first: Vector | Matrix, second: Vector | Matrix, name: Divergence) -> Vector:
    """P0 times phi(P1 / P0) for each class, with phi 0 and flat at 1, so none is negative."""
    if name == "hellinger":
        return (np.sqrt(first) - np.sqrt(second)) ** 2
    if name == "variation":
        return np.abs(first - second)
    if name == "chi_square":
        return (second - first) / first * (second - first)
    own, other = (first, second) if name == "kullback_leibler" else (second, first)
    return np.where(own > 0, own * np.log(own / other), 0) - (own - other)


def fewest_classes(divergences: Vector) -> int:
    """How many classes reach the best of these, for 1, 2, ... classes, up to rounding."""
    return int(np.argmax(divergences >= divergences.max() * (1 - 1e-11) - 1e-24)) + 1
