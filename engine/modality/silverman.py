"""Silverman's test of at most so many modes, in three calibrations.

References
----------
Silverman (1981), "Using kernel density estimates to investigate multimodality", JRSS B 43, 97-99.
Hall and York (2001), "On the calibration of Silverman's test for multimodality", Statistica
Sinica 11, 515-536.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.runner import INLINE, Runner, spans
from engine.core.simulation import simulated_p_value, stream
from engine.modality.bootstrap import Null, count_exceeding, fit_null, replicate_seconds
from engine.modality.estimate import MEDIUM, critical_bandwidth, modes_at, splitting_hill
from engine.modality.flatness import flat_p_value
from engine.modality.results import BandwidthTest
from engine.modality.rule import (
    WHOLE_LINE,
    Interval,
    Rule,
    Variant,
    counting_rule,
    rounding_bandwidth,
)
from engine.modality.sample import Sample

_REPLICATES_IN_A_BLOCK = 2500
# Spans Hall and York's factor at every level. Between rungs the replicates are interpolated.
_LADDER = np.linspace(0.986, 1.155, 9)
_JUST_BELOW = 1.002


class _Fit(NamedTuple):
    critical_bandwidth: float
    nulls: list[Null]  # all must be rejected; none if there is nothing to test
    flat_p_value: float


class _Block(NamedTuple):
    modes: int
    position: int  # among the fit's nulls
    null: Null
    span: range


def silverman_tests(
    sample: Sample,
    modes: Sequence[int] = (1,),
    *,
    variant: Variant = "robust",
    interval: Interval = WHOLE_LINE,
    replicates: int = 9999,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[BandwidthTest]:
    """A test for each number of `modes`. Only modes inside `interval` count."""
    rule = counting_rule(sample, variant, interval)
    with runner.part(sample.size / (sample.size + 100 * replicates)):
        fits = runner.map(
            partial(_fit, sample, variant, rule), modes, seconds=5e-4 + 5e-8 * len(sample.values)
        )
    blocks = [
        _Block(each, index, null, span)
        for each, fit in zip(modes, fits, strict=True)
        for index, null in enumerate(fit.nulls)
        for span in spans(replicates, _REPLICATES_IN_A_BLOCK)
    ]
    tallies = runner.map(
        partial(_count_block, seed),
        blocks,
        seconds=[len(block.span) * replicate_seconds(block.null) for block in blocks],
    )
    exceeding: dict[tuple[int, int], IntVector] = {}
    for block, tally in zip(blocks, tallies, strict=True):
        exceeding[block[:2]] = exceeding.get(block[:2], 0) + tally
    return [
        BandwidthTest(
            modes=each,
            critical_bandwidth=fit.critical_bandwidth,
            bootstrap_p_value=max(
                (_p_value(exceeding[each, index], replicates) for index in range(len(fit.nulls))),
                default=1.0,
            ),
            flat_p_value=fit.flat_p_value,
        )
        for each, fit in zip(modes, fits, strict=True)
    ]


def hall_york_factor(level: float) -> float:
    """The multiple of the critical bandwidth at which replicates give a test of this level."""
    numerator = ((0.94029 * level - 1.59914) * level + 0.17695) * level + 0.48971
    return numerator / (((level - 1.77793) * level + 0.36162) * level + 0.42423)


def _fit(sample: Sample, variant: Variant, rule: Rule, modes: int) -> _Fit:
    bandwidth = critical_bandwidth(sample, modes, rule)
    if bandwidth <= (rounding_bandwidth(sample) if variant == "robust" else 0):
        return _Fit(bandwidth, [], 0.0)
    null = _null(sample, variant, rule, modes, bandwidth)
    if variant != "robust":
        return _Fit(bandwidth, [null], 0.0)
    if modes == 1:
        return _Fit(bandwidth, [null], flat_p_value(sample))
    # Replicates that lose one of the real modes seldom have one too many, whatever the extra one
    # is worth. So the hill that splits must also, on its own, be shown to have more than one.
    below = modes_at(sample, bandwidth / _JUST_BELOW, rule, MEDIUM)
    hill = splitting_hill(sample, bandwidth, rule.least, below.locations[below.counted])
    alone = _fit(hill, variant, rule, 1)
    return _Fit(bandwidth, alone.nulls and [null, *alone.nulls], alone.flat_p_value)


def _null(sample: Sample, variant: Variant, rule: Rule, modes: int, bandwidth: float) -> Null:
    if modes == 1 and variant != "silverman":
        return fit_null(sample, modes, rule, bandwidth, _LADDER)
    # Shrinking the replicates is the same as widening the kernel, and the interval, instead.
    mean, deviation = _moments(sample, int(rule.least) - 1)
    factor = math.hypot(1, bandwidth / max(deviation, bandwidth))
    low, high = (mean + (end - mean) * factor for end in (rule.low, rule.high))
    widened = Rule(low, high, rule.least)
    return fit_null(sample, modes, widened, bandwidth, np.array([factor]))


def _moments(sample: Sample, pulled_in: int) -> tuple[float, float]:
    """The mean and deviation, with the observations at each end that are no group pulled in."""
    low, high = sample.inner_range(pulled_in)
    scaled: Vector = sample.values.clip(low, high) / (high - low)
    mean = float(sample.counts @ scaled) / sample.size
    variance = float(sample.counts @ (scaled - mean) ** 2) / (sample.size - 1)
    return mean * (high - low), math.sqrt(variance) * (high - low)


def _count_block(seed: int, block: _Block) -> IntVector:
    rng = stream(seed, block.modes, block.position, block.span.start)
    return count_exceeding(block.null, len(block.span), rng)


def _p_value(exceeding: IntVector, replicates: int) -> float:
    """On a ladder, the smallest level at which Hall and York's test rejects."""
    if len(exceeding) == 1:
        return simulated_p_value(int(exceeding[0]), replicates)
    level = 0.0
    while True:
        as_extreme = round(float(np.interp(hall_york_factor(level), _LADDER, exceeding)))
        if (p_value := simulated_p_value(as_extreme, replicates)) <= level:
            return level
        level = p_value
