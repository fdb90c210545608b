"""Exact search by branch and bound, in rounds of subtrees with frozen incumbents."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dtrtri

from engine.core.arrays import BoolMatrix, BoolVector, IntVector, Matrix
from engine.core.runner import Runner, checkpoint
from engine.search.regression.dropping import Root, new_path, search_subtree
from engine.search.regression.leaders import CLEARLY
from engine.search.regression.linear import LinearFit, upper_triangle
from engine.search.regression.plan import MOST_BOUNDED_TERMS, Effort, node_seconds, opening_seconds
from engine.search.regression.projection import residuals
from engine.search.regression.tally import Tally, with_parents, without_orphans

# Downdating the inverse loses as many digits as the largest variance inflation factor has.
_WORST_INFLATION = 1e8
_FIRST_SECONDS, _BLOCK_SECONDS = 0.1, 0.4
_MOST_BLOCKS = 32


def branch_and_bound(tally: Tally, fit: LinearFit, by_size: bool, runner: Runner) -> bool:
    """Prove the top models, and with `by_size` the best of each size, or spend the allowance.

    A subtree is a row of flags: the terms of its largest model, then those that may be dropped.
    """
    work = partial(_search_block, fit, by_size)

    def advance(subtrees: BoolMatrix, seconds: float) -> BoolMatrix:
        count = min(len(subtrees), _MOST_BLOCKS, tally.left.models)
        count = min(count, int(tally.left.seconds / _FIRST_SECONDS) + 1)
        each = Effort(tally.left.models // count, min(seconds, tally.left.seconds / count))
        with runner.part(count * each.seconds / tally.left.seconds):
            blocks = [subtrees[first::count] for first in range(count)]
            return np.vstack(tally.round(work, blocks, each, runner))

    subtrees, seconds = np.ones((1, 2 * len(fit.widths)), dtype=np.bool_), _FIRST_SECONDS
    while len(subtrees) and not tally.exhausted:
        subtrees, seconds = advance(subtrees, seconds), _BLOCK_SECONDS
    return not len(subtrees)


def _search_block(fit: LinearFit, by_size: bool, tally: Tally, subtrees: BoolMatrix) -> BoolMatrix:
    pending = list(subtrees[::-1])
    while pending and not tally.exhausted:
        checkpoint()
        model, free = pending.pop().reshape(2, -1)
        pending.extend(_search(fit, by_size, tally, model, free)[::-1])
    return np.array(pending[::-1], dtype=np.bool_).reshape(-1, subtrees.shape[1])


def _search(
    fit: LinearFit, by_size: bool, tally: Tally, model: BoolVector, free: BoolVector
) -> list[BoolVector]:
    """Search a subtree, or split it if its free terms are collinear. Returns what is left."""
    fixed = with_parents(fit, (model & ~free)[None])[0]
    model = without_orphans(fit, model)
    room = tally.penalty.max_size - int(fixed.sum())
    if room < 0 or (fixed & ~model).any() or fit.widths[fixed].sum() > tally.penalty.max_df:
        return []
    terms = np.flatnonzero(model & ~fixed)
    if room <= 1 or len(terms) <= 1:
        parents = fit.parents[terms]
        allowed = terms[(fixed[parents] | (parents == terms[:, None])).all(axis=1) & (room > 0)]
        sums = tally.measure(fixed, np.append(-1, allowed)[:, None])[0]
        return [np.append(model, model & ~fixed)] * bool(sums[-1] == np.inf)

    widths = fit.widths[terms]
    inverse = None
    tally.charge(0, opening_seconds(int(fit.widths[model].sum()), fit.space.vectors.shape[1]))
    if len(terms) > MOST_BOUNDED_TERMS:
        return _forks(fixed, terms)
    vectors = residuals(fit.space, fixed, fit.space.rows_of(terms))
    if len(vectors) + fit.widths[fixed].sum() > fit.yardstick.rows - fit.yardstick.base_df + 2:
        return _forks(fixed, terms)
    triangle = np.zeros((len(vectors), len(vectors)))
    triangle[: vectors.shape[1]] = upper_triangle(vectors.T)
    # Collinear columns let the factor absorb too much, so this stays a lower bound.
    rss = max(float(triangle[-1, -1]) ** 2, fit.yardstick.floor)
    if not _can_matter(tally, by_size, rss, int(fixed.sum()), int(fit.widths[fixed].sum())):
        tally.charge(1, 0)
        return []
    lengths = np.linalg.norm(vectors[:-1], axis=1)
    slack = np.abs(np.diag(triangle)[:-1]) / np.where(lengths > 0, lengths, 1)
    if slack.min() ** 2 * _WORST_INFLATION > 1:
        inverse = dtrtri(triangle[:-1, :-1])[0]
        slack = 1 / (np.linalg.norm(inverse, axis=1) * lengths)
    if inverse is None or slack.min() ** 2 * _WORST_INFLATION <= 1:
        tally.charge(1, 0)
        collinear = np.repeat(terms, widths)[slack.argmin()]
        dropped, free = model.copy(), model & ~fixed
        dropped[collinear] = free[collinear] = False
        return [np.append(dropped, free), np.append(model, free)]
    return _drop_terms(fit, by_size, tally, _root(fit, model, terms, inverse, triangle))


def _forks(fixed: BoolVector, terms: IntVector) -> list[BoolVector]:
    """Where no bound can help, split on the first term: the models with it, and those without."""
    free = np.zeros_like(fixed)
    free[terms[1:]] = True
    larger = fixed | free
    larger[terms[0]] = True
    return [np.append(larger, free), np.append(fixed | free, free)]


def _can_matter(tally: Tally, by_size: bool, rss: float, size: int, df: int) -> bool:
    """Whether a model of at least this rss, size and df could become a leader."""
    leaders, sizes = tally.leaders, np.arange(size, tally.penalty.max_size + 1)
    dfs = np.minimum(df + sizes - size, tally.penalty.max_df)
    scores = tally.penalty.scores(np.full(len(sizes), rss), sizes, dfs)
    among_top = scores.min() < CLEARLY * leaders.scores[leaders.last[0]]
    return bool(among_top or (by_size and rss < CLEARLY * leaders.rss[sizes].max()))


def _root(
    fit: LinearFit, model: BoolVector, terms: IntVector, inverse: Matrix, triangle: Matrix
) -> Root:
    starts = np.cumsum([0, *fit.widths[terms]])
    scaled = inverse / np.linalg.norm(inverse, axis=1)[:, None]
    for start, end in pairwise(starts.tolist()):
        if end - start > 1:
            scaled[start:end] = np.linalg.qr(scaled[start:end].T)[0].T
    gram = np.ascontiguousarray(scaled @ scaled.T)
    return Root(
        model=model.copy(),
        free=terms,
        starts=starts,
        inverse=gram,
        coefficients=scaled @ triangle[:-1, -1],
        eigenvalue=float(np.linalg.eigvalsh(gram)[-1]),
        rss=float(triangle[-1, -1] ** 2),
        size=int(model.sum()),
        df=int(fit.widths[model].sum()),
    )


def _drop_terms(fit: LinearFit, by_size: bool, tally: Tally, root: Root) -> list[BoolVector]:
    each = node_seconds(np.diff(root.starts))
    budget = min(tally.left.models, int(tally.left.seconds / each) + 1)
    unfinished = np.zeros((len(root.free) ** 2 // 2 + 1, 2 * len(root.model)), dtype=np.bool_)
    hierarchy = (fit.parents[:, 0] != np.arange(len(fit.parents))) | (np.ptp(fit.parents, 1) > 0)
    parents = fit.parents if hierarchy.any() else fit.parents[:0]
    path = new_path(root.starts)
    nodes, left = search_subtree(
        root, path, parents, tally.leaders, tally.penalty, by_size, budget, unfinished
    )
    tally.charge(nodes, nodes * each)
    return list(unfinished[:left])
