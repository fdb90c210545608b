"""Discriminant analysis under four models of the covariances (Krzanowski, section 5.1.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.common_axes import SETTLED, Accuracy, common_axes
from engine.core.members import members_of
from engine.core.runner import INLINE, Runner, spans
from engine.core.simulation import block_size, stream
from engine.groups.covariances import common_components, proportional, with_axes
from engine.groups.effort import CHOSEN_STARTS, FOLD_SWEEPS, fold_seconds
from engine.groups.moments import Grouped, Moments, from_scatters, variances_of
from engine.groups.rules import Rule

_RIDGE = 1e-12  # keeps a matrix invertible when the rows left out were all of some variation
_ROUNDING = 1e-9
# Common axes take more sweeps to settle the more columns there are, but come far within their
# sampling error in a fixed number.
_COMPARED, _CHOSEN = Accuracy(1e-4, FOLD_SWEEPS), Accuracy(SETTLED.sine, 5 * FOLD_SWEEPS)


class Pieces(NamedTuple):
    """Rows as they are left out. One that stands for several is divided among the folds."""

    rows: IntVector
    copies: Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class Discrimination:
    models: list[str]
    pieces: Pieces
    held_out: IntMatrix  # (models, pieces): where each goes when it has no part in the fit
    error_rates: Vector  # with the groups as frequent as their priors
    effective_size: float  # of the sample behind those rates
    chosen: int
    rule: Rule


def discriminate(
    grouped: Grouped,
    models: Sequence[str],
    priors: Vector,
    folds: int,
    seed: int = 0,
    runner: Runner = INLINE,
) -> Discrimination:
    """Cross-validate `models`, simplest first, and fit the first that does as well as any.

    That is, within one standard error of the paired difference from the best. Chasing smaller
    gains would choose by chance, and make the chosen model's error rate look too good.
    """
    pieces, parts = _stratified(grouped, folds, seed)

    def allocate(fold: int) -> IntMatrix:
        left_out = Pieces(pieces.rows[parts[fold]], pieces.copies[parts[fold]])
        points, rest = grouped.points.take(left_out.rows, axis=0), _without(grouped, left_out)
        # Axes from all the rows would be a quicker start, but would remember those left out.
        rules = (_rule(rest, model, priors, None, _COMPARED) for model in models)
        return np.array([rule.log_odds(points).argmax(axis=0) for rule in rules], dtype=np.int16)

    seconds = fold_seconds(len(parts[0]), len(priors), grouped.points.shape[1], models)
    blocks = spans(folds, block_size(seconds))
    with runner.part(0.7):
        found = runner.map(
            lambda block: np.hstack([allocate(fold) for fold in block]),
            blocks,
            seconds=[seconds * len(block) for block in blocks],
        )
    held_out = np.empty((len(models), len(pieces.rows)), dtype=np.int64)
    held_out[:, np.concatenate(parts)] = np.hstack(found)
    codes = grouped.codes[pieces.rows]
    each = (grouped.weights / grouped.copies)[pieces.rows] * (priors / grouped.shares)[codes]
    wrong, weights, squares = held_out != codes, each * pieces.copies, each**2 * pieces.copies
    errors = wrong @ weights
    discordant = (wrong != wrong[errors.argmin()]) @ squares
    chosen = int(np.argmax(errors - errors.min() <= np.sqrt(discordant) * (1 + _ROUNDING)))
    moments, axes = grouped.moments, None
    if models[chosen] == "common":
        best = common_components(
            moments.covariances, moments.freedom, CHOSEN_STARTS, seed, runner, accuracy=_COMPARED
        ).fit
        axes = best.axes if best else None
    return Discrimination(
        models=list(models),
        pieces=pieces,
        held_out=held_out,
        error_rates=errors / weights.sum(),
        effective_size=weights.sum() ** 2 / squares.sum(),
        chosen=chosen,
        rule=_rule(moments, models[chosen], priors, axes, _CHOSEN),
    )


def _rule(
    moments: Moments, model: str, priors: Vector, start: Matrix | None, accuracy: Accuracy
) -> Rule:
    covariances, freedom = moments.covariances, moments.freedom
    match model:
        case "equal":
            covariances = moments.pooled[None]
        case "proportional":
            covariances = proportional(covariances, freedom)
        case "common":
            axes = common_axes(covariances, freedom, start=start, accuracy=accuracy).axes
            covariances = with_axes(covariances, axes)
    return Rule.of(moments.means, covariances, priors)


def _stratified(grouped: Grouped, folds: int, seed: int) -> tuple[Pieces, list[IntVector]]:
    """The pieces in the order of their rows, and each fold's positions among them.

    Each group's observations are dealt out in turn, so that every fit keeps some of every group.
    """
    rng, copies = stream(seed, 1), np.ceil(grouped.copies).astype(np.int64)
    dealt = np.concatenate([rng.permutation(rows) for rows in grouped.members])
    first, steps = np.empty_like(dealt), copies[dealt] % folds
    first[dealt] = np.cumsum(steps) - steps
    counts = np.minimum(copies, folds)
    rows = np.repeat(np.arange(len(copies)), counts)
    turns = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    pieces = Pieces(rows, np.ceil((copies[rows] - turns) / folds))
    return pieces, members_of((first[rows] + turns) % folds)


def _without(grouped: Grouped, left_out: Pieces) -> Moments:
    """The moments of the other rows, at a cost that depends only on those left out."""
    whole, rows = grouped.moments, left_out.rows
    codes = grouped.codes[rows]
    counts = grouped.counts[rows] / grouped.copies[rows] * left_out.copies
    sizes, means = whole.sizes.copy(), whole.means.copy()
    scatters = whole.covariances * whole.freedom[:, None, None]
    ridge = _RIDGE * variances_of(scatters)[:, None] * np.eye(means.shape[1])
    for group, own in enumerate(members_of(codes)):
        if not len(own):
            continue
        roots = np.sqrt(counts[own])
        block = grouped.residuals.take(rows[own], axis=0) * roots[:, None]
        sizes[group] = max(sizes[group] - roots @ roots, _RIDGE * sizes[group])
        shift = roots @ block / sizes[group]
        means[group] -= shift
        if sizes[group] > 1:
            scatters[group] -= block.T @ block + sizes[group] * np.outer(shift, shift)
        else:
            scatters[group] = 0
    return from_scatters(sizes, means, scatters + ridge)
