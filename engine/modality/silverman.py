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

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.runner import INLINE, Runner, spans
from engine.core.simulation import simulated_p_value, stream
from engine.modality.bootstrap import Null, count_exceeding, fit_null, replicate_seconds
from engine.modality.estimate import critical_bandwidth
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

_BLOCK = 2500
# Spans Hall and York's factor at every level. Between rungs the replicates are interpolated.
_LADDER = np.linspace(0.986, 1.155, 9)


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
            partial(_fit, sample, variant, rule), modes, seconds=3e-4 + 2e-7 * len(sample.values)
        )
    flat = runner.once(partial(flat_p_value, sample)) if variant == "robust" else 0.0
    blocks = [(null, span) for _, null in fits if null for span in spans(replicates, _BLOCK)]
    tallies = runner.map(
        partial(_count_block, seed),
        blocks,
        seconds=[len(span) * replicate_seconds(null) for null, span in blocks],
    )
    exceeding: dict[int, IntVector] = {}
    for (drawn_from, _), tally in zip(blocks, tallies, strict=True):
        exceeding[drawn_from.modes] = exceeding.get(drawn_from.modes, 0) + tally
    return [
        BandwidthTest(
            modes=each,
            critical_bandwidth=bandwidth,
            bootstrap_p_value=_p_value(exceeding[each], replicates) if null else 1.0,
            flat_p_value=flat,
        )
        for each, (bandwidth, null) in zip(modes, fits, strict=True)
    ]


def hall_york_factor(level: float) -> float:
    """The multiple of the critical bandwidth at which replicates give a test of this level."""
    numerator = ((0.94029 * level - 1.59914) * level + 0.17695) * level + 0.48971
    return numerator / (((level - 1.77793) * level + 0.36162) * level + 0.42423)


def _fit(sample: Sample, variant: Variant, rule: Rule, modes: int) -> tuple[float, Null | None]:
    """The critical bandwidth, and the null if there is anything to test."""
    bandwidth = critical_bandwidth(sample, modes, rule)
    if bandwidth <= (rounding_bandwidth(sample) if variant == "robust" else 0):
        return bandwidth, None
    if modes == 1 and variant != "silverman":
        return bandwidth, fit_null(sample, modes, rule, bandwidth, _LADDER)
    # Shrinking the replicates is the same as widening the kernel, and the interval, instead.
    mean, deviation = _moments(sample, int(rule.least) - 1)
    factor = math.hypot(1, bandwidth / max(deviation, bandwidth))
    low, high = (mean + (end - mean) * factor for end in (rule.low, rule.high))
    widened = Rule(low, high, rule.least)
    return bandwidth, fit_null(sample, modes, widened, bandwidth, np.array([factor]))


def _moments(sample: Sample, pulled_in: int) -> tuple[float, float]:
    """The mean and deviation, with the observations at each end that are no group pulled in."""
    low, high = sample.inner_range(pulled_in)
    scaled: Vector = sample.values.clip(low, high) / (high - low)
    mean = float(sample.counts @ scaled) / sample.size
    variance = float(sample.counts @ (scaled - mean) ** 2) / (sample.size - 1)
    return mean * (high - low), math.sqrt(variance) * (high - low)


def _count_block(seed: int, block: tuple[Null, range]) -> IntVector:
    null, span = block
    return count_exceeding(null, len(span), stream(seed, null.modes, span.start))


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
