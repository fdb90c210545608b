"""Common principal components: their fit, their test, and the models around them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.runner import INLINE, Runner
from engine.groups.calibration import Verdict, verdict
from engine.groups.covariances import (
    Shared,
    common_components,
    deviance,
    partial_models,
    proportional,
    refitted,
    with_axes,
)
from engine.groups.effort import partial_counts, replicate_seconds
from engine.groups.moments import Moments


class Level(NamedTuple):
    model: str
    statistic: float  # against unrelated matrices
    parameters: int


@dataclass(frozen=True, eq=False, kw_only=True)
class CommonFit:
    full: Shared  # every axis common, by the estimator asked for
    chosen: Shared  # the model asked for
    test: Verdict
    hierarchy: list[Level]  # from equal matrices to unrelated ones
    starts: int
    reached: int


def fit_common(
    moments: Moments,
    common: int | None = None,
    *,
    least_squares: bool = False,
    starts: int = 10,
    tails: float = 1,
    replicates: int | None = None,
    seed: int = 0,
    runner: Runner = INLINE,
) -> CommonFit:
    """The test is always at the likelihood's optimum: at any other axes it would not be valid."""
    covariances, freedom = moments.covariances, moments.freedom
    groups, width = covariances.shape[:2]
    # The last axis is whatever is orthogonal to the others.
    common = width if common is None or common >= width - 1 else common
    with runner.part(0.2):
        best = likeliest = common_components(covariances, freedom, starts, seed, runner)
    if least_squares:
        with runner.part(0.2):
            best = common_components(covariances, freedom, starts, seed, runner, least_squares=True)
    assert likeliest.fit
    assert best.fit
    counts = partial_counts(width, common)
    with runner.part(0.2):
        fits = {width: likeliest.fit}
        fits |= partial_models(covariances, freedom, likeliest.fit, counts, runner)
    axes, one = fits[common].axes, width * (width + 1) // 2
    test = verdict(
        fits[common].statistic,
        _constraints(groups, width, common),
        with_axes(covariances, axes),
        freedom,
        lambda samples: np.array([refitted(each, freedom, axes).statistic for each in samples]),
        seconds=replicate_seconds(groups, width, common),
        tails=tails,
        replicates=replicates,
        seed=seed,
        runner=runner,
    )
    multiples = proportional(covariances, freedom)
    hierarchy = [
        Level("equal", deviance(covariances, freedom, moments.pooled), one),
        Level("proportional", deviance(covariances, freedom, multiples), one + groups - 1),
        *(
            Level(
                "common" if count == width else f"common({count})",
                fit.statistic,
                groups * one - _constraints(groups, width, count),
            )
            for count, fit in fits.items()
        ),
        Level("separate", 0.0, groups * one),
    ]
    return CommonFit(
        full=best.fit,
        chosen=best.fit if common == width else fits[common],
        test=test,
        hierarchy=hierarchy,
        starts=best.starts,
        reached=best.reached,
    )


def _constraints(groups: int, width: int, common: int) -> int:
    return (groups - 1) * common * (2 * width - common - 1) // 2
