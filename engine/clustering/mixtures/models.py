"""The 14 covariance models, named by volume, shape and orientation: Equal, Varying or Identity."""

from typing import Literal, get_args

import numpy as np

from engine.clustering.mixtures.layout import Rules
from engine.core.arrays import Vector
from engine.core.report import counted

Model = Literal[
    "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"
]
MODELS: list[Model] = list(get_args(Model))
Likelihood = Literal["mixture", "fixed_partition", "random_partition"]
CLASSES = "classes"  # the one model of latent classes

_AFFINE = ("EEE", "VEE", "EVV", "VVV")


def is_diagonal(model: str) -> bool:
    return model[2] == "I"


def is_affine(model: str) -> bool:
    """Whether the model stays the same under any linear change of columns."""
    return model in _AFFINE


def own_rank(model: str, columns: int) -> int:
    """How many rows beyond its first a component needs, not to collapse."""
    return columns if model[1] == "V" and not is_diagonal(model) else int("V" in model[:2])


def rows_needed(model: str, clusters: int, columns: int) -> int:
    pooled = clusters + (1 if is_diagonal(model) else columns)
    return max(pooled, clusters * (1 + own_rank(model, columns)))


def simplest_form(model: str, clusters: int, columns: int) -> str:
    """One column has no shape or orientation, and in one cluster nothing can vary."""
    model = model.replace("V", "E") if clusters == 1 else model
    return f"{model[0]}II" if columns == 1 else model


def covariance_parameters(model: str, clusters: int, columns: int) -> int:
    copies = {"I": 0, "E": 1, "V": clusters}
    each = (1, columns - 1, columns * (columns - 1) // 2)
    return sum(copies[letter] * count for letter, count in zip(model, each, strict=True))


def rows_to_compare(model: str, clusters: int, columns: int) -> int:
    """With fewer, a search finds chance alignments that gain more than BIC charges for them."""
    rank = columns if model[2] == "V" else own_rank(model, columns)
    return clusters * (2 * rank + 4) if clusters > 1 else 0


def normal_rules(model: str, log_scales: Vector, likelihood: Likelihood, log_noise: float) -> Rules:
    """For standardised columns. Only models that depend on the columns' units are told them."""
    unit_free = is_affine(model) or (is_diagonal(model) and model[1] != "I")
    volume, shape, orientation = ("IEV".index(letter) for letter in model)
    return Rules(
        bounds=np.zeros(0, dtype=np.int64),
        scales=np.exp(((log_scales - log_scales.mean()) * (not unit_free)).clip(-700, 700)),
        volume=volume,
        shape=shape,
        orientation=orientation,
        triangular=is_affine(model),
        hard=likelihood != "mixture",
        with_shares=likelihood != "fixed_partition",
        log_noise=float(log_noise),
    )


def describe(model: str, clusters: int, columns: int) -> str:
    """As in "3 ellipsoidal clusters that differ in volume and shape"."""
    form = simplest_form(model, clusters, columns)
    kind = "spherical" if form[1] == "I" else "axis-parallel" if form[2] == "I" else "ellipsoidal"
    noun = counted(clusters, f"{kind if columns > 1 else 'normal'} cluster")
    aspects = ("volume" if columns > 1 else "variance", "shape", "orientation")
    varying = [aspect for aspect, letter in zip(aspects, form, strict=True) if letter == "V"]
    if not varying:
        return noun + " of equal spread" * (clusters > 1)
    listed = " and ".join(filter(None, [", ".join(varying[:-1]), varying[-1]]))
    return f"{noun} that differ in {listed}"
