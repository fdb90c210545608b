"""Greedy moves between models, each of which keeps the hierarchy."""

import numpy as np

from engine.core.arrays import BoolMatrix, BoolVector, Vector
from engine.search.regression.leaders import CLEARLY
from engine.search.regression.tally import Tally, without_orphans


def best_addition(tally: Tally, model: BoolVector) -> tuple[BoolVector, float]:
    """The best model with one more term, which brings its parents with it, and its score."""
    absent = np.flatnonzero(~model)
    extras = np.column_stack([tally.fit.parents[absent], absent])
    extras[:, 0][extras[:, 0] == extras[:, 1]] = -1
    extras[:, :2][model[extras[:, :2]] | (extras[:, :2] == absent[:, None])] = -1
    extras = extras[(extras >= 0).sum(axis=1) <= tally.penalty.max_size - model.sum()]
    if not len(extras):
        return model, np.inf
    scores = tally.measure(model, extras)[2]
    added, larger = extras[scores.argmin()], model.copy()
    larger[added[added >= 0]] = True
    return larger, scores.min()


def forward(tally: Tally, patience: int) -> None:
    """Add terms until `patience` steps in a row have brought no better model."""
    model, best, idle = tally.base, np.inf, 0
    while idle < patience:
        model, score = best_addition(tally, model)
        if score == np.inf:
            return
        best, idle = (score, 0) if score < best else (best, idle + 1)


def descend(tally: Tally, model: BoolVector, swaps: int = 0) -> tuple[BoolVector, float]:
    """Add and drop terms, and try to replace the `swaps` weakest, until nothing helps."""
    score = tally.score(model[None])[0]
    while not tally.exhausted:
        moved, moved_score = best_addition(tally, model)
        if not moved_score < CLEARLY * score:
            smaller = _removals(tally, model)
            scores = tally.score(smaller)
            if not len(scores):
                break
            if scores.min() < score or score == np.inf:
                model, score = _shed(tally, model, score, smaller, scores)
                continue
            for weak in np.argsort(scores, kind="stable")[:swaps]:
                moved, moved_score = best_addition(tally, smaller[weak])
                if moved_score < CLEARLY * score:
                    break
            else:
                break
        model, score = moved, moved_score
    return model, score


def _removals(tally: Tally, model: BoolVector) -> BoolMatrix:
    present = np.flatnonzero(model)
    smaller = np.tile(model, (len(present), 1))
    smaller[np.arange(len(present)), present] = False
    return without_orphans(tally.fit, smaller)


def _shed(
    tally: Tally, model: BoolVector, score: float, smaller: BoolMatrix, scores: Vector
) -> tuple[BoolVector, float]:
    """Drop the weakest term, then each other that seemed idle for as long as that helps."""
    first, *others = np.argsort(scores, kind="stable")
    model, best = smaller[first], scores[first]
    for other in others:
        if not scores[other] < score:
            break
        if (trial := tally.score((model & smaller[other])[None])[0]) < best:
            model, best = model & smaller[other], trial
    return model, best
