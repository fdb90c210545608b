"""The excess mass test of at most so many modes.

References
----------
Ameijeiras-Alonso, Crujeiras and Rodriguez-Casal (2019), "Mode testing, critical bandwidth and
excess mass", TEST 28, 900-919.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.arrays import Matrix
from engine.core.kernels import kernel
from engine.core.runner import INLINE, Runner, spans
from engine.core.simulation import simulated_p_value, stream
from engine.modality.estimate import MEDIUM, Density, critical_bandwidth, density_at, splitting_hill
from engine.modality.excess import TIE, best_intervals, largest_difference, make_bars
from engine.modality.flatness import flat_p_value
from engine.modality.results import Excesses, ExcessTest, excess_replicate_seconds
from engine.modality.rule import Rule, rounding_bandwidth
from engine.modality.sample import Sample

_OBSERVATIONS_IN_A_BLOCK = 2**17


def excess_mass_test(
    sample: Sample,
    modes: int = 1,
    *,
    replicates: int = 1999,
    seed: int = 0,
    runner: Runner = INLINE,
) -> ExcessTest:
    excess, level = runner.once(partial(observed_excess, sample, modes))
    raw = excess
    if sample.step:
        raw, _ = runner.once(partial(observed_excess, replace(sample, step=0.0), modes))
    null, flat = runner.once(partial(_fit_null, sample, modes, excess, level / sample.size))

    def count_block(span: range) -> int:
        spacings = stream(seed, span.start).standard_exponential((len(span), sample.size + 1))
        return _count_as_extreme(null, spacings, sample.step, modes, excess - TIE)

    blocks = spans(replicates, max(1, _OBSERVATIONS_IN_A_BLOCK // sample.size))
    seconds = excess_replicate_seconds(sample.size, len(sample.values), modes) * len(blocks[0])
    as_extreme = sum(runner.map(count_block, blocks, seconds=seconds))
    return ExcessTest(
        modes=modes,
        statistic=excess / sample.size,
        raw_statistic=raw / sample.size,
        level=level / sample.size,
        bootstrap_p_value=simulated_p_value(as_extreme, replicates),
        flat_p_value=flat,
    )


def observed_excess(sample: Sample, modes: int) -> tuple[float, float]:
    """The statistic and its level, both in observations."""
    bars = make_bars(sample.values, sample.counts, sample.step)
    return largest_difference(bars, modes, 0.0, math.inf)


def excesses(sample: Sample, intervals: int, level: float) -> Excesses:
    """At most so many `intervals` that together hold the most mass above a density of `level`."""
    bars = make_bars(sample.values, sample.counts, sample.step)
    found = best_intervals(bars, intervals, level * sample.size)
    lows = sample.values[[each[0] for each in found]] - sample.step / 2
    highs = sample.values[[each[-1] for each in found]] + sample.step / 2
    observations = np.array([sample.counts[each.start : each.stop].sum() for each in found])
    lengths = np.array(
        [bars.gaps[each.start + 1 : each.stop].sum() + len(each) * bars.width for each in found]
    )
    return Excesses(lows, highs, observations, observations / sample.size - level * lengths)


def _fit_null(sample: Sample, modes: int, excess: float, level: float) -> tuple[Density, float]:
    """The least smoothed estimate with at most `modes` modes that could give such an excess.

    Smoothing away lesser ones too, as in a long tail, would flatten the real modes. Also returns
    the p-value of flatness.
    """
    least = float(max(1, math.floor(excess + TIE)))
    bandwidth = critical_bandwidth(sample, modes, Rule(least=least))
    bandwidth = bandwidth or critical_bandwidth(sample, modes) or sample.plain_bandwidth()
    bandwidth = max(bandwidth, rounding_bandwidth(sample))
    found = excesses(sample, modes + 1, level)
    hill = splitting_hill(sample, bandwidth, least, (found.lows + found.highs) / 2)
    return density_at(sample, bandwidth, MEDIUM), flat_p_value(hill)


@kernel()
def _count_as_extreme(
    null: Density, spacings: Matrix, step: float, modes: int, threshold: float
) -> int:
    """Each row of exponential `spacings` gives a replicate in order, rounded as the data was."""
    size = spacings.shape[1] - 1
    values, counts = np.empty(size), np.empty(size)
    as_extreme = 0
    for row in spacings:
        total = 0.0
        for spacing in row:
            total += spacing
        cell, into_cell, distinct, previous = 0, 0.0, 0, -math.inf
        for index in range(size):
            into_cell += row[index] / total
            while into_cell >= null.shares[cell] and cell < len(null.shares) - 1:
                into_cell -= null.shares[cell]
                cell += 1
            value = (
                null.positions[cell] + (min(into_cell / null.shares[cell], 1.0) - 0.5) * null.step
            )
            if step > 0:
                value = np.rint(value / step) * step
            if value > previous:
                values[distinct], counts[distinct], previous = value, 0.0, value
                distinct += 1
            counts[distinct - 1] += 1
        bars = make_bars(values[:distinct], counts[:distinct], step)
        as_extreme += largest_difference(bars, modes, threshold, threshold)[0] > threshold
    return as_extreme
