"""Local search: move one pattern at a time, merge clusters, shake, and do it again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.clustering.central.problem import Problem, kicks
from engine.clustering.groupings import totals
from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import checkpoint, spans

_MOST_PASSES = 60
_GAIN = 1e-11  # the relative gain below which a move is rounding
_CALL = 1_000_000_000  # multiplications between checkpoints


class Found(NamedTuple):
    labels: IntVector  # -1 for a pattern that is alone and outside the table
    score: float


class _Table(NamedTuple):
    sums: Matrix
    squares: Vector  # each cluster's sum of metric S^2
    weights: Vector
    members: IntVector


def attempt(problem: Problem, slots: int, rng: np.random.Generator) -> Found:
    """One start, with at most `slots` clusters; exactly that many if the score is averaged."""
    best = descend(problem, np.full(len(problem), -1), slots, rng.permutation(len(problem)))
    for _ in range(kicks(len(problem))):
        dissolved = best.labels[rng.integers(len(problem), size=2)]
        shaken = (best.labels[:, None] == dissolved).any(axis=1) | (rng.random(len(problem)) < 0.1)
        # The loose patterns go first, and so meet the clusters that are left.
        order = np.argsort(rng.random(len(problem)) - shaken)
        found = descend(problem, np.where(shaken, -1, best.labels), slots, order)
        best = found if found.score >= best.score else best
    return best


def descend(problem: Problem, labels: IntVector, slots: int, order: IntVector) -> Found:
    """Improve `labels` in place, visiting the patterns in `order`."""
    # A copy in that order, or on large data each visit of each pass would wait for memory.
    index, values = problem.index.take(order, axis=0), problem.values.take(order, axis=0)
    ordered = replace(problem, index=index, values=values, weights=problem.weights[order])
    labels[order] = _settled(ordered, labels[order], slots)
    table = _tabulate(problem, labels, slots)  # free of the rounding of running totals
    if problem.averaged:
        return Found(labels, float((table.squares / table.weights).sum()))
    alone = labels < 0
    own = problem.metric[problem.index[alone]] * problem.values[alone] ** 2
    return Found(labels, float(table.squares.sum() + own.sum()))


def _settled(problem: Problem, labels: IntVector, slots: int) -> IntVector:
    runs = spans(len(problem), max(_CALL // (slots * problem.index.shape[1]), 1))
    rows = problem.index, problem.values, problem.metric, problem.weights, problem.averaged
    table, dots = _tabulate(problem, labels, slots), np.empty(slots)
    for _ in range(_MOST_PASSES):
        moves = 0
        for run in runs:
            checkpoint()
            moves += _transfer(*rows, run.start, run.stop, labels, table, dots)
        if not moves:
            if problem.averaged or not _merge(problem, labels, table):
                break
            table = _tabulate(problem, labels, slots)
    return labels


def _tabulate(problem: Problem, labels: IntVector, slots: int) -> _Table:
    sums = problem.sums(labels, slots)
    weights = totals(labels + 1, problem.weights, slots + 1)[1:]
    members = np.bincount(labels + 1, minlength=slots + 1)[1:]
    return _Table(sums, problem.metric @ sums**2, weights, members)


def _merge(problem: Problem, labels: IntVector, table: _Table) -> bool:
    """Join clusters that are each other's best partner, also at no gain: fewer read better."""
    used = np.flatnonzero(table.members)
    sums, own = table.sums.take(used, axis=1), np.arange(len(used))
    partner, gains = own.copy(), np.empty(len(used))
    for span in spans(len(used), max(_CALL // max(sums.size, 1), 1)):
        checkpoint()
        _best_partners(sums, problem.metric, span.start, span.stop, partner, gains)
    joining = (partner[partner] == own) & (partner < own) & (gains >= 0)
    target = np.append(np.arange(len(table.members)), -1)
    target[used[joining]] = used[partner[joining]]
    labels[:] = target[labels]
    return bool(joining.any())


@kernel()
def _best_partners(
    sums: Matrix, metric: Vector, first: int, stop: int, partner: IntVector, gains: Vector
) -> None:
    """Small clusters have few of the levels, so this costs no more than a pass of transfers."""
    dots = np.empty(len(partner))
    for own in range(first, stop):
        for k in range(len(dots)):
            dots[k] = 0.0
        for level in range(len(sums)):
            value, weight = sums[level, own], metric[level]
            for k in range(len(dots) if value else 0):
                dots[k] += weight * (value * sums[level, k])  # rounds alike for both of a pair
        gains[own] = -np.inf
        for k in range(len(dots)):
            if dots[k] > gains[own] and k != own:
                partner[own], gains[own] = k, dots[k]


@kernel()
def _transfer(
    index: IntMatrix,
    values: Matrix,
    metric: Vector,
    weights: Vector,
    averaged: bool,
    first: int,
    stop: int,
    labels: IntVector,
    table: _Table,
    dots: Vector,
) -> int:
    """Take each pattern out and put it where it gains most. Returns how many moved."""
    sums, squares, held, members = table
    top, moves = len(members), 0
    while top > 1 and members[top - 1] == 0 and members[top - 2] == 0:
        top -= 1  # the clusters in use, and an empty one
    for pattern in range(first, stop):
        old, weight, own = labels[pattern], weights[pattern], 0.0
        if averaged and old >= 0 and members[old] == 1:
            continue
        for k in range(top):
            dots[k] = 0.0
        for feature in range(index.shape[1]):
            level, value = index[pattern, feature], values[pattern, feature]
            pull = metric[level] * value
            own += pull * value
            for k in range(top):
                dots[k] += pull * sums[level, k]
        if old >= 0:
            dots[old] -= own
            squares[old] -= 2 * dots[old] + own
            held[old] -= weight
            members[old] -= 1
        new, best, staying = -1, -np.inf, 0.0
        for k in range(top):
            if members[k] == 0:
                dots[k], squares[k], held[k] = 0.0, 0.0, 0.0
            gain = dots[k]
            if averaged:
                joined = (squares[k] + 2 * gain + own) / (held[k] + weight)
                gain = joined - squares[k] / held[k] if members[k] else np.inf
            if gain > best:
                new, best = k, gain
            if k == old:
                staying = gain
        if best < 0 and not averaged:
            new, best = -1, 0.0
        if old >= 0 and best - staying <= _GAIN * (abs(staying) + own / weight):
            new = old
        if new >= 0:
            squares[new] += 2 * dots[new] + own
            held[new] += weight
            members[new] += 1
            top = max(top, min(new + 2, len(members)))
        if new != old:
            labels[pattern] = new
            moves += 1
            for feature in range(index.shape[1]):
                if old >= 0:
                    sums[index[pattern, feature], old] -= values[pattern, feature]
                if new >= 0:
                    sums[index[pattern, feature], new] += values[pattern, feature]
    return moves
