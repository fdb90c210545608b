"""The EM loop, accelerated by squared extrapolation [1]_.

It extrapolates the E-step's moments, not the parameters: the M-step then enforces any model's
constraints, and one loop serves every kind of component.

References
----------
.. [1] Varadhan and Roland (2008), "Simple and globally convergent methods for accelerating the
   convergence of any EM algorithm", Scand. J. Statist. 35, 335-353.
"""

import math

import numpy as np

from engine.clustering.mixtures.expectation import expect
from engine.clustering.mixtures.layout import (
    EQUAL,
    IDENTITY,
    TILE,
    Components,
    Fit,
    Rules,
    Tiles,
    aligned,
    padded,
)
from engine.clustering.mixtures.maximisation import maximise
from engine.core.arrays import Cube, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint

_PATIENCE = 30  # cycles at the present pace within which a run must reach its target
_LEAST_KEPT = 0.05  # of a share or frequency, by one extrapolation
_WORK_PER_CALL = 5e8


@subroutine()
def _copy(source: Vector, target: Vector) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@subroutine(reorder=True)
def _extrapolate(path: Cube, positive: int, longest: float) -> float:
    """Overwrite `path[0]` by a leap along the path; its first `positive` columns stay so."""
    moved = bent = 0.0
    for k in range(path.shape[1]):
        for j in range(path.shape[2]):
            step = path[1, k, j] - path[0, k, j]
            bend = path[2, k, j] - path[1, k, j] - step
            moved, bent = moved + step * step, bent + bend * bend
    length = min(max(math.sqrt(moved / bent), 1.0), longest) if bent > 0 else 1.0
    for k in range(path.shape[1]):
        for j in range(path.shape[2]):
            step = path[1, k, j] - path[0, k, j]
            bend = path[2, k, j] - path[1, k, j] - step
            path[0, k, j] += length * (2 * step + length * bend)
            if j < positive:
                path[0, k, j] = max(path[0, k, j], _LEAST_KEPT * path[2, k, j])
    return length


@kernel()
def _cycle(
    tiles: Tiles,
    rules: Rules,
    components: Components,
    path: Cube,
    parts: Cube,
    most: int,
    tolerance: float,
    target: float,
) -> tuple[float, int, bool]:
    """Iterate from the moments `path[0]`, and leave those of the last `components` in `path[1]`.

    Returns the log-likelihood, NaN after a collapse, the iterations, and whether they converged.
    """
    axes, volumes = components.axes.reshape(-1), components.volumes
    kept_axes, kept_volumes = np.empty(len(axes)), np.empty(len(volumes))
    flat = path.reshape(3, -1)
    positive = path.shape[2] if len(rules.bounds) else 1
    before, second, longest, length, iterations = -np.inf, 0.0, 2.0, 1.0, 0
    while True:
        # Two plain steps, from 0 to 1 and from 1 to 2, then one from the leap.
        phase = iterations % 3
        moments, value = path[(phase + 1) % 3], np.nan
        if maximise(rules, path[phase % 2], components):
            value = expect(tiles, rules, components, moments, parts)
        iterations += 1
        if phase < 2 and not math.isfinite(value):
            return np.nan, iterations, False
        if phase == 0:
            converged = abs(value - before) <= tolerance
            if converged or iterations >= most or target - value > _PATIENCE * abs(value - before):
                return value, iterations, converged
            before = value
        elif phase == 1:
            second = value
            _copy(axes, kept_axes)
            _copy(volumes, kept_volumes)
            length = _extrapolate(path, positive, longest)
        elif value >= second:
            longest *= 3 if length == longest else 1
        else:
            longest = max(length / 3, 1.0)
            _copy(flat[2], flat[0])
            _copy(kept_axes, axes)
            _copy(kept_volumes, volumes)


def climb(
    tiles: Tiles,
    rules: Rules,
    start: Matrix | Fit,
    *,
    tolerance: float,
    most: int,
    target: float = -math.inf,
) -> Fit | None:
    """Run EM from moments, or on from a fit. None if a component empties or collapses.

    It stops when three iterations gain less than `tolerance`, after about `most`, or when it is too
    slow to reach the log-likelihood `target`.
    """
    if isinstance(start, Fit):
        moments, iterations = start.moments, start.iterations
        components = Components(*(array.copy() for array in start.components))
    else:
        moments, iterations, components = start, 0, _blank(rules, len(start) - 1)
    path, parts = np.empty((3, *moments.shape)), _parts(rules, components, 1)
    per_call = max(4, int(_WORK_PER_CALL / (tiles.weights.size * moments.size)))
    while True:
        checkpoint()
        path[0], allowed = moments, min(most, per_call)
        value, made, converged = _cycle(
            tiles, rules, components, path, parts, allowed, tolerance, target
        )
        moments, iterations, most = path[1].copy(), iterations + made, most - made
        if math.isnan(value):
            return None
        if converged or made < allowed or most <= 0:
            return Fit(
                components=components,
                moments=moments,
                log_likelihood=value,
                iterations=iterations,
                converged=converged,
            )


def posteriors(tiles: Tiles, rules: Rules, components: Components) -> Matrix:
    """Of shape (rows, components), times the rows' weights; any noise comes last."""
    clusters, width = components.centres.shape
    parts = _parts(rules, components, len(tiles.cells))
    moments = np.empty((clusters + 1, 1 + width + math.prod(components.factors.shape[1:])))
    expect(tiles, rules, components, moments, parts)
    return parts.mT.reshape(-1, parts.shape[1])[: tiles.rows]


def _parts(rules: Rules, components: Components, tiles: int) -> Cube:
    return aligned((tiles, len(components.centres) + math.isfinite(rules.log_noise), TILE))


def _blank(rules: Rules, clusters: int) -> Components:
    columns, diagonal = len(rules.scales), rules.orientation == IDENTITY
    axes = np.zeros((0 if diagonal else 1 if rules.orientation == EQUAL else clusters, columns**2))
    axes[:, :: columns + 1] = 1
    return Components(
        offsets=np.zeros(clusters + 1),
        # A missing answer keeps a log probability of 0.
        centres=np.zeros((clusters, padded(columns) or rules.bounds[-1])),
        factors=np.zeros((clusters, columns, 1 if diagonal else padded(columns))),
        axes=axes.reshape(len(axes), columns, columns),
        volumes=np.ones(clusters),
    )
