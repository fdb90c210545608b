"""From columns to their order of axes (Banks and Olszewski, section 3)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner, spans
from engine.core.simulation import block_size
from engine.search.axes.agreement import beyond_chance, packed, phi_coefficients, shared_rows
from engine.search.axes.paths import DECIMALS, best_paths
from engine.search.axes.results import Arrangement, Split, Structure, split_seconds
from engine.search.axes.splits import split_column
from engine.search.axes.structures import LEAST_AGREEMENT, agreeing_groups, pooled_structure
from engine.search.axes.valleys import critical_valley


def arrange_axes(
    columns: Sequence[Vector], budget: int | None = None, seed: int = 0, runner: Runner = INLINE
) -> Arrangement:
    """Find the cluster structures among finite columns of one length, and order the axes.

    The index of an order is the sum, over neighbours that belong to one structure, of their
    agreement times the geometric mean of their separations. Nothing is gained between structures,
    so each is ordered apart, from `budget` starts if it is too large to solve exactly.
    """
    rows = len(columns[0])
    critical = critical_valley(rows, len(columns))
    with runner.part(0.6):
        splits, shared = runner.once(partial(_split_and_compare, columns, critical, runner))
    phi = phi_coefficients(shared, rows)
    agreement = np.abs(phi)
    clustered = np.array([split.valley > critical for split in splits])
    groups = runner.once(partial(_groups, shared, agreement, rows))

    def examine(group: IntVector) -> Structure | None:
        valleys = [splits[j].valley for j in group if clustered[j]]
        # One two-valued column proves nothing: it may be just a threshold on the others.
        proven = len(valleys) > 1 or any(np.isfinite(valleys))
        needed = critical_valley(rows, len(groups))
        return pooled_structure(columns, splits, group, phi, proven=proven, critical=needed)

    with runner.part(0.4):
        seconds = [split_seconds(rows) * (3 + len(group) / 2) for group in groups]
        examined = runner.map(examine, groups, seconds=seconds)
    structures = sorted(filter(None, examined), key=lambda found: -len(found.columns))

    clarity = np.sqrt([split.separation for split in splits])
    weights = np.zeros_like(agreement)
    squares = [(found.columns[:, None], found.columns) for found in structures]
    for down, across in squares:
        products = clarity[down] * clarity[across] * (down != across)
        weights[down, across] = np.round(agreement[down, across] * products, DECIMALS)
    paths = best_paths([weights[square] for square in squares], budget, seed, runner)

    placed = [found.columns[path.order] for found, path in zip(structures, paths, strict=True)]
    others = _unplaced(len(columns), placed, groups)
    lone, noise = others[clustered[others]], others[~clustered[others]]
    return Arrangement(
        order=np.concatenate([*placed, lone, noise]),
        splits=splits,
        agreement=agreement,
        weights=weights,
        structures=structures,
        paths=paths,
        lone=lone,
        noise=noise,
    )


def _split_and_compare(
    columns: Sequence[Vector], critical: float, runner: Runner
) -> tuple[list[Split], IntMatrix]:
    def split_block(block: range) -> tuple[list[Split], IntMatrix]:
        splits = {j: split_column(columns[j], critical) for j in block}
        return list(splits.values()), np.array([packed(columns[j] > splits[j].cut) for j in block])

    rows = len(columns[0])
    blocks = spans(len(columns), block_size(split_seconds(rows)))
    with runner.part(0.8):
        seconds = [len(block) * split_seconds(rows) for block in blocks]
        splits, sides = zip(*runner.map(split_block, blocks, seconds=seconds), strict=True)
    shared = shared_rows(np.concatenate(sides), rows, runner)
    return [split for block in splits for split in block], shared


def _groups(shared: IntMatrix, agreement: Matrix, rows: int) -> list[IntVector]:
    # Weaker pairs can hardly lift an average over the line, and most pairs are weaker.
    dependent = beyond_chance(shared, rows, agreement > LEAST_AGREEMENT / 2)
    return agreeing_groups(agreement * dependent)


def _unplaced(columns: int, placed: list[IntVector], groups: list[IntVector]) -> IntVector:
    """The other columns as they were given, except that correlated ones are brought together."""
    leader = np.arange(columns)
    for group in groups:
        leader[group] = group[0]
    for structure in placed:
        leader[structure] = -1
    return leader.argsort(kind="stable")[sum(map(len, placed)) :]
