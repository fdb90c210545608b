"""Visit every model: the Gray code chooses the outer terms, and its rank ranges are the blocks."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolMatrix, BoolVector, IntVector, Vector
from engine.core.runner import Runner, checkpoint, spans
from engine.orders import gray_code
from engine.search.regression.criteria import Penalty
from engine.search.regression.lanes import (
    LANES,
    Scales,
    Subcube,
    new_state,
    start_lanes,
    walk_lanes,
)
from engine.search.regression.linear import LinearFit
from engine.search.regression.plan import MOST_DELICATE_TERMS, inner_terms, lane_seconds
from engine.search.regression.tally import Tally, without_orphans

_NEGLECTED_MASS = 1e-9
_DELICATE = 1e6  # the inner terms' arithmetic may magnify rounding errors by this much
_GRAM_FLOOR = 1e-12
_BLOCK_SECONDS, _MOST_BLOCKS = 0.3, 4096


def gray_models(ranks: list[int] | range, terms: int) -> BoolMatrix:
    """The subsets of these ranks, which may exceed 64 bits."""
    length = terms // 8 + 1
    codes = b"".join(gray_code.unrank(rank).to_bytes(length, "little") for rank in ranks)
    octets = np.frombuffer(codes, dtype=np.uint8).reshape(len(ranks), length)
    return np.unpackbits(octets, axis=1, count=terms, bitorder="little").astype(np.bool_)


def walk(tally: Tally, fit: LinearFit, weighing: Penalty, runner: Runner) -> Vector:
    """Offer every model. Returns each term's share of the weights that `weighing` gives them."""
    layout = runner.once(lambda: _lay_out(fit))
    leaders = tally.leaders
    reference = weighing.scores(leaders.rss + layout.floor, leaders.models.sum(1), leaders.df).min()
    rows = fit.yardstick.rows
    reach = math.exp(2 * (len(fit.widths) * math.log(2) - math.log(_NEGLECTED_MASS)) / rows)
    inner_rows = fit.space.rows_of(layout.inner)

    def visit(fork: Tally, ranks: range) -> Scales:
        scales = Scales(np.array([reference]), np.zeros(len(fit.widths) + 1), rows, reach)
        state = new_state(len(inner_rows))
        for first in ranks[::LANES]:
            checkpoint()
            cube = _subcube(fit, layout, weighing, range(first, min(first + LANES, ranks.stop)))
            if np.isfinite(cube.barriers[-1]).any():
                start_lanes(fit.space, cube.outer, inner_rows, state)
                fork.charge(walk_lanes(cube, state, fork.leaders, fork.penalty, scales), 0)
        return scales

    total, each = 2 ** len(layout.outer), lane_seconds(fit.widths, len(layout.inner))
    length = LANES * math.ceil(max(_BLOCK_SECONDS / each, total / _MOST_BLOCKS) / LANES)
    tally.spent = tally.spent._replace(models=0)  # the walk meets the starting models again
    parts = tally.round(visit, spans(total, length), tally.left, runner, min(length, total) * each)
    references = np.concatenate([part.reference for part in parts])
    masses = (references.min() / references) ** (rows / 2) @ [part.masses for part in parts]
    return np.minimum(masses[:-1] / masses[-1], 1)


@dataclass(frozen=True, eq=False)
class _Layout:
    outer: IntVector
    inner: IntVector
    floor: float  # added to each rss if the inner terms cannot resolve the smallest


def _lay_out(fit: LinearFit) -> _Layout:
    """Outer terms are projected out exactly, so they take the delicate ones, and the wide."""
    collinear, dominant, near_perfect = _delicate(fit)
    terms = np.arange(len(fit.widths))
    is_child = (fit.parents != terms[:, None]).any(axis=1)
    order = np.lexsort((-fit.widths, ~(collinear | dominant), is_child))
    needed = int(np.flatnonzero((collinear | dominant)[order]).max(initial=-1)) + 1
    outer = max(len(terms) - inner_terms(fit.widths[order]), min(needed, MOST_DELICATE_TERMS))
    floor = _GRAM_FLOOR if needed > outer and near_perfect else 0.0
    return _Layout(order[:outer], order[outer:], floor)


def _delicate(fit: LinearFit) -> tuple[BoolVector, BoolVector, bool]:
    """The collinear terms, those that dwarf the full model's rss, and whether that is tiny."""
    design, response = fit.space.vectors[:-1], fit.space.vectors[-1]
    ridged = np.hstack([design, np.eye(len(design)) / _DELICATE**2])
    left, lengths, right = np.linalg.svd(ridged, full_matrices=False)
    coefficients = left / lengths @ right[:, : len(response)] @ response
    rss = np.sum((response - coefficients @ design) ** 2)
    inflation = np.sum((left / lengths) ** 2, axis=1)
    flags = np.array([inflation > _DELICATE, coefficients**2 > _DELICATE * rss])
    collinear, dominant = np.logical_or.reduceat(flags, fit.space.starts[:-1], axis=1)
    return collinear, dominant, bool(rss * _DELICATE < 1)


def _subcube(fit: LinearFit, layout: _Layout, weighing: Penalty, ranks: range) -> Subcube:
    inner, outer = layout.inner, np.zeros((LANES, len(fit.widths)), dtype=np.bool_)
    outer[: len(ranks), layout.outer] = gray_models(ranks, len(layout.outer))
    sizes, dfs = outer.sum(axis=1), outer @ fit.widths
    starts = np.cumsum([0, *fit.widths[inner]])

    largest = outer.copy()
    largest[:, inner] = True
    allowed = without_orphans(fit, largest)
    valid = (allowed | ~outer).all(axis=1) & (np.arange(LANES) < len(ranks))
    valid &= (sizes <= weighing.max_size) & (dfs <= weighing.max_df)
    barriers = np.where(np.vstack([allowed[:, inner].T, valid]), 0.0, np.inf)
    barriers[-1] += layout.floor

    bits = np.zeros(len(fit.widths), dtype=np.int64)
    bits[inner] = 1 << np.arange(len(inner))
    needs = np.bitwise_or.reduce(bits[fit.parents[inner]], axis=1) & ~bits[inner]

    size = np.arange(len(inner) + 1)[:, None] + sizes
    df = np.arange(starts[-1] + 1)[:, None] + dfs
    by_size = np.where(size <= weighing.max_size, weighing.size_scale[size], np.inf)
    by_df = np.where(df <= weighing.max_df, weighing.scale[df], np.inf)
    barriers = np.ascontiguousarray(barriers)
    return Subcube(outer, sizes, dfs, inner, starts, needs, barriers, by_size, by_df)
