"""The kernel estimate of a sample: its modes, its density and its critical bandwidths."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Vector
from engine.core.runner import checkpoint
from engine.modality.grid import BINNING_VARIANCE, Modes, find_modes, lay_grid
from engine.modality.rule import EVERY_MODE, Rule
from engine.modality.sample import Sample

# Cells a bandwidth. The fine grid places a critical bandwidth within 1e-4, the coarse within 1%.
COARSE, MEDIUM, FINE = 6.0, 16.0, 48.0
_COARSE_ERROR, _TOLERANCE = 1.01, 1.00002
_SCAN_RATIO = 0.9
_SMALLEST_BANDWIDTH = 1e-300
# In bandwidths: one draw in 150,000 from the kernel falls further out.
_SPREAD = 4.5


class Density(NamedTuple):
    positions: Vector  # evenly spaced, but for the stretches that hold nothing
    shares: Vector  # of the whole mass, in each cell
    step: float


def modes_at(sample: Sample, bandwidth: float, rule: Rule, resolution: float = FINE) -> Modes:
    return find_modes(*sample.seen_at(bandwidth), sample.size, bandwidth, resolution, rule)[1]


def density_at(
    sample: Sample, bandwidth: float, resolution: float, rule: Rule = EVERY_MODE, margin: int = 0
) -> Density:
    """The estimate on a grid, with `margin` empty cells around it."""
    spread, step = math.ceil(_SPREAD * resolution), bandwidth / resolution
    grid = lay_grid(*sample.seen_at(bandwidth), step, spread + margin, rule)
    bell = np.exp(np.arange(-spread, spread + 1) ** 2 / (2 * (BINNING_VARIANCE - resolution**2)))
    shares = np.convolve(grid.masses, bell, "same")
    return Density(grid.positions, shares / shares.sum(), step)


def splitting_hill(sample: Sample, bandwidth: float, least: float, peaks: Vector) -> Sample:
    """The observations of the hill at `bandwidth` that holds most of the `peaks`.

    A hill is a basin of at least `least` observations, with the lesser basins just before it.
    """
    basins = modes_at(sample, bandwidth, Rule(least=least)).basins
    edges = basins.cumsum()[basins >= least][:-1]
    starts = sample.counts.cumsum().searchsorted(edges, side="right")
    hill = np.bincount(
        sample.values[starts].searchsorted(peaks, side="right"), minlength=1
    ).argmax()
    part = slice(*[0, *starts, None][hill : hill + 2])
    counts = sample.counts[part]
    return replace(sample, values=sample.values[part], counts=counts, size=int(counts.sum()))


def critical_bandwidth(sample: Sample, modes: int, rule: Rule = EVERY_MODE) -> float:
    """The bandwidth above which at most `modes` modes count, or 0 if more never do.

    Under a rule the count need not fall as the bandwidth grows, so this searches from above.
    """

    def exceeds(bandwidth: float, resolution: float) -> bool:
        checkpoint()
        values, counts = sample.seen_at(bandwidth)
        return find_modes(values, counts, sample.size, bandwidth, resolution, rule)[0] > modes

    if len(sample.values) <= modes or sample.size < (modes + 1) * rule.least:
        return 0.0
    inner_low, inner_high = sample.inner_range(int(rule.least) - 1)
    # Half the range leaves one mode. The second bound spares a long descent from a wild value.
    high = min(0.55 * float(sample.values[-1] - sample.values[0]), 20 * (inner_high - inner_low))
    isolating = max(float(np.diff(sample.values).min()) / 20, _SMALLEST_BANDWIDTH)
    while high > isolating and not exceeds(high * _SCAN_RATIO, COARSE):
        high *= _SCAN_RATIO
    if high <= isolating:
        return 0.0
    low, high = _bisect(exceeds, MEDIUM, high * _SCAN_RATIO / _COARSE_ERROR, high * _COARSE_ERROR)
    # The fine grid may show a mode that the others missed, as when two equal ones merge.
    high, stride = high * _TOLERANCE, _TOLERANCE
    if not exceeds(high, FINE):
        return high
    while exceeds(high, FINE):
        stride **= 4
        low, high = high, high * stride
    return _bisect(exceeds, FINE, low, high)[1]


def _bisect(
    exceeds: Callable[[float, float], bool], resolution: float, low: float, high: float
) -> tuple[float, float]:
    while high > low * _TOLERANCE:
        middle = (low + high) / 2
        low, high = (middle, high) if exceeds(middle, resolution) else (low, middle)
    return low, high
