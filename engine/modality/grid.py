"""Compiled loops that find the modes of a Gaussian kernel estimate on a grid.

The grid's step is tied to the bandwidth, and gaps wider than the kernel are closed up, so neither
the units nor a far outlier matter. The slope comes from direct convolution: the round-off of a
Fourier transform would invent modes in the tails.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolVector, Vector
from engine.core.kernels import kernel, subroutine
from engine.modality.rule import Rule

# Sharing a value among four cells by a cubic B-spline keeps its mean and adds this variance.
BINNING_VARIANCE = 1 / 3
_TAPS_AT_ONCE = 4
_NEGLECTED = 1e-7


class Grid(NamedTuple):
    positions: Vector  # of the cells
    masses: Vector  # of the cells
    places: Vector  # of the values, in cells


class Modes(NamedTuple):
    locations: Vector
    basins: Vector  # the observations between the antimodes on either side
    counted: BoolVector


@kernel()
def kernel_reach(deviation: float, size: int, neglected: float) -> int:
    """The cells beyond which a whole sample weighs only `neglected` of one observation."""
    cells = deviation * math.sqrt(2 * math.log(size / neglected))
    return _TAPS_AT_ONCE * math.ceil(cells / _TAPS_AT_ONCE)


@kernel()
def slope_taps(deviation: float, reach: int) -> Vector:
    """The kernel's slope at 1 to `reach` cells, up to a factor."""
    taps = np.empty(reach)
    for tap in range(reach):
        distance = (tap + 1) / deviation
        taps[tap] = distance * math.exp(-0.5 * distance * distance)
    return taps


@kernel(reorder=True)
def lay_grid(values: Vector, counts: Vector, step: float, margin: int, rule: Rule) -> Grid:
    """Bin ascending values, with `margin` empty cells on both sides of every run of them."""
    widest = 2.0 * margin + 4
    # What lies far outside the rule's interval matters only by its mass.
    lowest, highest = rule.low - widest * step, rule.high + widest * step
    places = np.empty(len(values))
    place, previous = margin + 2.0, min(max(values[0], lowest), highest)
    for index in range(len(values)):
        value = min(max(values[index], lowest), highest)
        place += min((value - previous) / step, widest)
        places[index], previous = place, value
    positions, masses = np.empty(int(place) + margin + 3), np.zeros(int(place) + margin + 3)
    placed = 0
    for index in range(len(values)):
        cell = int(places[index])
        right = places[index] - cell
        left, sixth = 1 - right, counts[index] / 6
        masses[np.uint64(cell - 1)] += sixth * left * left * left
        masses[np.uint64(cell)] += sixth * (4 - 3 * right * right * (1 + left))
        masses[np.uint64(cell + 1)] += sixth * (4 - 3 * left * left * (1 + right))
        masses[np.uint64(cell + 2)] += sixth * right * right * right
        while placed < cell + margin + 3:
            value = min(max(values[index], lowest), highest)
            positions[placed] = value + (placed - places[index]) * step
            placed += 1
    return Grid(positions, masses, places)


@subroutine(reorder=True)
def fill_slopes(masses: Vector, taps: Vector, first: int, end: int, slopes: Vector) -> None:
    # Slices, so that the indices are plainly not negative: otherwise the loop does not vectorise.
    sums = slopes[first:end]
    for cell in range(len(sums)):
        sums[cell] = 0.0
    for tap in range(0, len(taps), _TAPS_AT_ONCE):
        a, b, c, d = taps[tap], taps[tap + 1], taps[tap + 2], taps[tap + 3]
        right, left = masses[first + tap + 1 :], masses[first - tap - _TAPS_AT_ONCE :]
        for cell in range(len(sums)):
            sums[cell] += (
                a * (right[cell] - left[cell + 3])
                + b * (right[cell + 1] - left[cell + 2])
                + c * (right[cell + 2] - left[cell + 1])
                + d * (right[cell + 3] - left[cell])
            )


@subroutine()
def _erase_ripple(masses: Vector, resolution: int, first: int, end: int, slopes: Vector) -> None:
    """Binning leaves a faint ripple on evenly spaced values, which must not pass for modes."""
    ripple, near = (math.pi * resolution) ** -4, 0.0
    for cell in range(first - resolution, end):
        near += masses[np.uint64(cell + resolution)] - masses[np.uint64(cell - resolution)]
        if cell >= first and abs(slopes[np.uint64(cell)]) < ripple * near:
            slopes[np.uint64(cell)] = 0.0


@subroutine()
def find_turns(slopes: Vector, first: int, end: int, turns: Vector) -> int:
    """Write the places of the modes and of the antimodes between them. Returns how many modes."""
    found, sign = 0, 1.0
    before, here = slopes[first], slopes[first + 1]
    for cell in range(first + 1, end):
        after = sign * slopes[np.uint64(min(cell + 1, end - 1))]
        if here < 0:
            turns[found] = cell - here / (here - before)
            found += 1
            sign, here, after = -sign, -here, -after
        elif before > here and after >= here and here > 0:
            # A mode about to vanish hides between two cells: a parabola through three finds it.
            tilt, bend = (after - before) / 2, before - 2 * here + after
            discriminant = tilt * tilt - 2 * bend * here
            if discriminant > 0:
                turns[found] = cell - (tilt + math.sqrt(discriminant)) / bend
                turns[found + 1] = cell - (tilt - math.sqrt(discriminant)) / bend
                found += 2
        before, here = here, after
    return (found + 1) // 2


@subroutine()
def weigh_modes(
    turns: Vector, modes: int, grid: Grid, counts: Vector, rule: Rule, found: Modes
) -> int:
    """Write each mode's location and basin, and whether it counts. Returns how many do."""
    counted = index = 0
    for mode in range(modes):
        edge = turns[2 * mode + 1] if mode < modes - 1 else math.inf
        basin = 0.0
        while index < len(counts) and grid.places[np.uint64(index)] < edge:
            basin += counts[np.uint64(index)]
            index += 1
        cell = int(turns[2 * mode])
        step = grid.positions[cell + 1] - grid.positions[cell]
        location = grid.positions[cell] + (turns[2 * mode] - cell) * step
        found.locations[mode], found.basins[mode] = location, basin
        found.counted[mode] = basin >= rule.least and rule.low <= location <= rule.high
        counted += found.counted[mode]
    return counted


@subroutine()
def room_for_modes(modes: int) -> Modes:
    return Modes(np.empty(modes), np.empty(modes), np.empty(modes, np.bool_))


@kernel()
def find_modes(
    values: Vector, counts: Vector, size: int, bandwidth: float, resolution: float, rule: Rule
) -> tuple[int, Modes]:
    """How many modes count, and all the modes, on a grid of `resolution` cells a bandwidth."""
    reach = kernel_reach(resolution, size, _NEGLECTED)
    taps = slope_taps(math.sqrt(resolution * resolution - BINNING_VARIANCE), reach)
    grid = lay_grid(values, counts, bandwidth / resolution, reach + 1, rule)
    first, end = reach, len(grid.masses) - reach
    slopes, turns = np.empty(len(grid.masses)), np.empty(len(grid.masses))
    fill_slopes(grid.masses, taps, first, end, slopes)
    _erase_ripple(grid.masses, int(resolution), first, end, slopes)
    modes = find_turns(slopes, first, end, turns)
    found = room_for_modes(modes)
    return weigh_modes(turns, modes, grid, counts, rule, found), found
