"""Generalised canonical analysis of blocks of variables (Saporta's P2 and P3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from engine.components.coded import CodedTable
from engine.components.decomposition import principal_axes, whitening
from engine.components.effort import HORST_STARTS, horst_seconds
from engine.components.principal import masses_of
from engine.components.variables import Components, Variables
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner, checkpoint
from engine.core.starts import Candidate, best_starts

_MOST_STEPS, _SETTLED = 5000, 1e-10


@dataclass(frozen=True, eq=False, kw_only=True)
class Canonical:
    components: Components
    correlations: Matrix  # (blocks, dimensions): each block's multiple correlation
    block_coefficients: Matrix  # each block's rows give its canonical variables, of variance 1
    starts: int | None  # for each dimension, where there was a search
    reached: int | None  # the fewest that found a dimension's best


def canonical_components(
    variables: Variables,
    blocks: Sequence[IntVector],
    weights: Vector | None = None,
    dimensions: int | None = None,
    criterion: Literal["carroll", "horst"] = "carroll",
    seed: int = 0,
    runner: Runner = INLINE,
) -> Canonical:
    """Uncorrelated variables z that in turn maximise Σ R²(z, block), or for Horst Σ R(z, block).

    `blocks` are positions among the coded columns. The eigenvalue, which is z's variance, is Σ R²
    or (Σ R)² / blocks.
    """
    masses = masses_of(weights, len(variables))
    table = CodedTable.learn(variables, masses)
    root = runner.once(partial(table.root, masses))
    whiteners = [whitening(root[:, block], table.null) for block in blocks]
    bases = np.hstack([root[:, at] @ each for at, each in zip(blocks, whiteners, strict=True)])
    owners = np.repeat(np.arange(len(blocks)), [each.shape[1] for each in whiteners])

    def on_columns(on_bases: Matrix) -> Matrix:
        coefficients = np.zeros((table.width, on_bases.shape[1]))
        for index, (block, whitener) in enumerate(zip(blocks, whiteners, strict=True)):
            coefficients[block] = whitener @ on_bases[owners == index]
        return coefficients

    axes = runner.once(partial(principal_axes, bases, null=table.null))
    eigenvalues, vectors, reached = axes.eigenvalues, axes.vectors[:, :dimensions], None
    if criterion == "horst":
        lengths = np.sqrt(axes.eigenvalues)
        directions, sums, reached = _horst(
            axes.vectors * lengths, owners, vectors.shape[1], seed, runner
        )
        eigenvalues = sums**2 / len(blocks)
        vectors = axes.vectors / lengths @ directions * np.sqrt(eigenvalues)
    fit = table.components(
        root, on_columns(vectors), eigenvalues, float(len(owners)), np.ones(table.width)
    )
    images = root @ fit.coefficients
    loadings = bases.T @ (images / np.linalg.norm(images, axis=0))
    correlations = np.sqrt([np.bincount(owners, each**2) for each in loadings.T]).T
    # A block that has nothing in common with z has no canonical variable for it.
    divisors = np.where(correlations**2 > table.null, correlations, np.nan)
    return Canonical(
        components=fit,
        correlations=np.minimum(correlations, 1),
        block_coefficients=on_columns(loadings / divisors[owners]),
        starts=HORST_STARTS if reached else None,
        reached=reached,
    )


def _horst(
    loadings: Matrix, owners: IntVector, dimensions: int, seed: int, runner: Runner
) -> tuple[Matrix, Vector, int]:
    """Orthonormal directions z, in which block k's correlation is the norm of its `loadings` z."""
    directions, sums, reached = np.empty((loadings.shape[1], 0)), [], HORST_STARTS
    for dimension in range(dimensions):
        remaining = loadings - loadings @ directions @ directions.T
        candidate = Candidate(
            attempt=partial(_ascend, remaining, owners),
            starts=HORST_STARTS,
            seconds=horst_seconds(*loadings.shape),
            key=(dimension,),
        )
        with runner.part(1 / (dimensions - dimension)):
            (best,) = best_starts([candidate], lambda fit: -fit[1], seed, runner)
        assert best.fit
        directions = np.column_stack([directions, best.fit[0]])
        sums.append(best.fit[1])
        reached = min(reached, best.reached)
    return directions, np.array(sums), reached


def _ascend(
    loadings: Matrix, owners: IntVector, start: int, rng: np.random.Generator
) -> tuple[Vector, float]:
    """The criterion is convex, so a step to its normalised gradient never lowers it.

    Such steps creep where directions are nearly as good. Nesterov's momentum carries them on, and
    is dropped whenever it overshoots.
    """
    ahead = (
        rng.normal(size=len(loadings)) @ loadings
        if start
        else principal_axes(loadings, 1, rank=1).vectors[:, 0]
    )
    direction = ahead = ahead / np.linalg.norm(ahead)
    run = 0
    for _ in range(_MOST_STEPS):
        checkpoint()
        images = loadings @ ahead
        lengths = np.sqrt(np.bincount(owners, images**2))
        gradient = images / np.where(lengths > 0, lengths, 1)[owners] @ loadings
        before, direction = direction, gradient / np.linalg.norm(gradient)
        if np.abs(step := direction - ahead).max() < _SETTLED:
            break
        run = run + 1 if step @ (direction - before) > 0 else 0
        ahead = direction + run / (run + 3) * (direction - before)
        ahead /= np.linalg.norm(ahead)
    return direction, float(np.sqrt(np.bincount(owners, (loadings @ direction) ** 2)).sum())
