"""The smoothed bootstrap on a grid: how often does a replicate have too many modes?

A replicate is a multinomial draw over the cells of the estimate. Its own critical bandwidth is
never needed, only where that lies on a short ladder of bandwidths.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.modality.estimate import density_at
from engine.modality.grid import (
    Grid,
    fill_slopes,
    find_turns,
    kernel_reach,
    room_for_modes,
    slope_taps,
    weigh_modes,
)
from engine.modality.rule import Rule
from engine.modality.sample import Sample

Bits = Annotated[NDArray[np.uint32], "uint32", 1]

# Cells a bandwidth. Two lone observations merge when two bandwidths apart, which falls half-way
# between two distances on this grid, so that rounding them favours neither outcome.
_RESOLUTION = 6.25
_NEGLECTED = 0.01
# A binomial draw for a cell costs as much as placing this many observations one by one.
_OBSERVATIONS_PER_CELL = 25
_NUMBERS_AT_ONCE = 2**15


class Null(NamedTuple):
    """What replicates are drawn from, and how their modes are counted."""

    size: int
    modes: int
    rule: Rule
    positions: Vector
    shares: Vector
    taps: Matrix  # a row for each rung of the ladder, ascending


def fit_null(sample: Sample, modes: int, rule: Rule, bandwidth: float, ladder: Vector) -> Null:
    """Draw from the estimate at `bandwidth`, and count modes at its multiples in `ladder`."""
    resolution = _RESOLUTION / float(ladder[-1])
    reach = kernel_reach(_RESOLUTION, sample.size, _NEGLECTED)
    density = density_at(sample, bandwidth, resolution, rule, margin=reach + 2)
    taps = np.array([slope_taps(resolution * rung, reach) for rung in ladder.tolist()])
    return Null(sample.size, modes, rule, density.positions, density.shares, taps)


def replicate_seconds(null: Null) -> float:
    cells, counts = len(null.shares), 1 if len(null.taps) == 1 else 2.5
    return 1.5e-9 * min(null.size, _OBSERVATIONS_PER_CELL * cells) + 4e-9 * cells * counts


def count_exceeding(null: Null, replicates: int, rng: np.random.Generator) -> IntVector:
    """For each rung, how many replicates have more than the null's modes."""
    cells = len(null.shares)
    one_by_one = null.size < _OBSERVATIONS_PER_CELL * cells
    aliases = _alias_table(null.shares)
    at_once = max(1, _NUMBERS_AT_ONCE // cells)
    exceeding = np.zeros(len(null.taps), dtype=np.int64)
    for done in range(0, replicates, at_once):
        batch = min(at_once, replicates - done)
        if one_by_one:
            bits = rng.bit_generator.random_raw((batch * null.size + 1) // 2).view(np.uint32)
            counts = _place_observations(aliases, bits, batch, null.size)
        else:
            counts = _draw_cells(null, batch, rng)
        _tally_exceeding(null, counts, exceeding)
    return exceeding


def _draw_cells(null: Null, replicates: int, rng: np.random.Generator) -> Matrix:
    # NumPy gives what rounding leaves over to the last cell, which must not be in the margin.
    occupied = np.flatnonzero(null.shares)
    counts = np.zeros((replicates, len(null.shares)))
    counts[:, occupied] = rng.multinomial(null.size, null.shares[occupied], replicates)
    return counts


@kernel()
def _alias_table(shares: Vector) -> IntMatrix:
    """Walker's table: a 32-bit threshold, the cell drawn below it, and the one drawn otherwise."""
    cells = len(shares)
    table, heights = np.empty((cells, 3), np.int64), np.empty(cells)
    pending = np.empty(cells, np.int64)  # short cells from the front, tall ones from the back
    short, tall, tallest = 0, cells, 0
    for cell in range(cells):
        heights[cell] = shares[cell] * cells
        if shares[cell] > shares[tallest]:
            tallest = cell
        if heights[cell] < 1:
            pending[short] = cell
            short += 1
        else:
            tall -= 1
            pending[tall] = cell
        table[cell, 0], table[cell, 1], table[cell, 2] = 2**32, cell, cell
    while short:
        short -= 1
        cell, donor = pending[short], pending[tall] if tall < cells else tallest
        table[cell, 0], table[cell, 2] = int(heights[cell] * 2**32), donor
        heights[donor] -= 1 - heights[cell]
        if tall < cells and heights[donor] < 1:
            pending[short] = donor
            short, tall = short + 1, tall + 1
    return table


@kernel()
def _place_observations(aliases: IntMatrix, bits: Bits, replicates: int, size: int) -> Matrix:
    cells = len(aliases)
    counts = np.zeros((replicates, cells))
    for replicate in range(replicates):
        for draw in range(replicate * size, (replicate + 1) * size):
            scaled = np.int64(bits[np.uint64(draw)]) * cells
            entry = np.uint64(scaled >> 32)
            # A look-up, because a branch here would often be mispredicted.
            choice = np.uint64(1 + ((scaled & 0xFFFFFFFF) >= aliases[entry, 0]))
            counts[np.uint64(replicate), np.uint64(aliases[entry, choice])] += 1
    return counts


@subroutine(inline=True)
def _next_rung(passed: int, failed: int, rungs: int) -> int:
    """The ends first, since most replicates lie beyond one of them."""
    if passed == 0:
        return 0
    return rungs - 1 if failed == rungs else (passed + failed) // 2


@kernel()
def _tally_exceeding(null: Null, replicates: Matrix, exceeding: IntVector) -> None:
    cells, rungs = len(null.shares), len(null.taps)
    slopes, turns, places = np.empty(cells), np.empty(cells), np.empty(cells)
    for cell in range(cells):
        places[cell] = cell
    grid, found = Grid(null.positions, null.shares, places), room_for_modes(cells)
    for replicate in range(len(replicates)):
        counts = replicates[replicate]
        first, last = 0, cells - 1
        while counts[first] == 0:
            first += 1
        while counts[last] == 0:
            last -= 1
        passed, failed = 0, rungs  # too many modes below rung `passed`, and not from `failed` up
        while passed < failed:
            rung = _next_rung(passed, failed, rungs)
            fill_slopes(counts, null.taps[rung], first - 1, last + 2, slopes)
            modes = find_turns(slopes, first - 1, last + 2, turns)
            if modes > null.modes:
                modes = weigh_modes(turns, modes, grid, counts, null.rule, found)
            if modes > null.modes:
                passed = rung + 1
            else:
                failed = rung
        for rung in range(passed):
            exceeding[rung] += 1
