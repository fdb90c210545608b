"""Search more models than can be visited: screen the terms, then search again near the best."""

import math
from functools import partial

import numpy as np

from engine.core.arrays import BoolVector, IntVector, Vector
from engine.core.runner import Runner, spans
from engine.core.simulation import stream
from engine.orders import spread_ranks
from engine.search.regression.findings import Effects
from engine.search.regression.leaders import CLEARLY, members
from engine.search.regression.plan import Effort
from engine.search.regression.screening import Design, Panel, analyse_panel
from engine.search.regression.stepwise import descend
from engine.search.regression.tally import Tally, with_parents, without_orphans
from engine.search.regression.walk import gray_models

_PANEL_TERMS, _MOST_RUNS, _RUNS_PER_BLOCK = 30, 256, 32
_USUAL_SHARE, _LARGEST_SHARE = 0.25, 0.8  # of the allowance, for screening
_WORTH_TRYING = 0.3  # an effect's p-value
_SWAPS = 8
_CHAINS, _CHAIN_SECONDS, _RESTARTS, _WINDOW = 8, 0.5, 4, 12
_PATIENCE = 2  # rounds without a better model


def budgeted_search(tally: Tally, design: Design, seed: int, runner: Runner) -> Effects | None:
    """Returns the screening experiment's analysis, if the allowance paid for one."""
    with runner.part(0.3):
        effects = tally.once(partial(screen, tally, design, seed, runner), runner)
    with runner.part(0.2):
        for start in tally.once(partial(_starts, tally, effects), runner):
            each = Effort(tally.left.models, tally.left.seconds / 2)
            expected = min(each.seconds, _sweeps_seconds(tally, 20))
            with runner.part(0.5):
                tally.round(partial(descend, swaps=_SWAPS), [start], each, runner, expected)
    number = idle = 0
    while idle < _PATIENCE and not tally.exhausted:
        before = tally.leaders.scores.min()
        with runner.part(0.4):
            tally.once(partial(_refine, tally, effects, seed, number, runner), runner)
        number, idle = number + 1, 0 if tally.leaders.scores.min() < CLEARLY * before else idle + 1
    return effects


def screen(tally: Tally, design: Design, seed: int, runner: Runner) -> Effects | None:
    """Run an experiment on each panel of terms, on the root of the adjusted R-squared."""
    fit, yardstick = tally.fit, tally.fit.yardstick
    room = (yardstick.rows - yardstick.base_df) // 2
    size = int(np.clip(room / fit.widths.mean(), 1, _PANEL_TERMS))
    order = stream(seed, 0).permutation(len(fit.widths))
    groups = np.array_split(order, math.ceil(len(order) / size))
    each = fit.seconds(0, int(len(groups[0]) * fit.widths.mean() / 2))
    models = min(tally.left.models, tally.left.seconds / each)
    # Two runs a term keep the effects apart, and are worth most of a small allowance.
    wanted = 2 ** (2 * len(groups[0]) - 1).bit_length()
    runs = max(wanted, min(int(_USUAL_SHARE * models / len(groups)), _MOST_RUNS))
    runs = min(runs, int(_LARGEST_SHARE * models / len(groups)))
    if runs < 2 ** (len(groups[0]) + 1).bit_length():
        return None

    def panel(number: int) -> Panel:
        terms = np.sort(groups[number])
        return Panel(terms, design(len(terms), runs, stream(seed, 1, number)))

    def outcomes(fork: Tally, block: tuple[int, range]) -> Vector:
        chosen = panels[block[0]]
        models = np.zeros((len(chosen.runs[block[1]]), len(order)), dtype=np.bool_)
        models[:, chosen.terms] = chosen.runs[block[1]]
        rss, df, _ = fork.measure(fork.base, members(with_parents(fit, models)))
        left = yardstick.rows - yardstick.base_df
        adjusted = 1 - rss / tally.leaders.rss[0] * left / np.maximum(left - df, 1)
        return np.sqrt(np.maximum(adjusted, 0))

    panels = [panel(number) for number in range(len(groups))]
    length = max(_RUNS_PER_BLOCK, int(0.05 / each))
    blocks = [
        (number, span)
        for number, chosen in enumerate(panels)
        for span in spans(len(chosen.runs), length)
    ]
    seconds = each * min(length, runs)
    results = np.concatenate(tally.round(outcomes, blocks, tally.left, runner, seconds))
    ends = np.cumsum([len(chosen.runs) for chosen in panels])
    analyses = map(analyse_panel, panels, np.split(results, ends[:-1]), strict=True)
    return Effects._make(map(np.concatenate, zip(*analyses, strict=True)))


def _starts(tally: Tally, effects: Effects | None) -> list[BoolVector]:
    """The best of the models that take the helpful terms in order of effect, and the base."""
    if effects is None:
        return [tally.base]
    count = min(int(effects.helpful(_WORTH_TRYING).sum()), tally.penalty.max_size)
    nested = np.zeros((count + 1, len(tally.base)), dtype=np.bool_)
    nested[:, effects.ranked()[:count]] = np.tri(count + 1, count, -1)
    nested = with_parents(tally.fit, nested)
    chosen = nested[tally.score(nested).argmin()]
    return [chosen, tally.base] if chosen.any() else [chosen]


def _refine(tally: Tally, effects: Effects | None, seed: int, number: int, runner: Runner) -> None:
    """One round of chains, each of which restarts its descent from models near the best."""
    descent = _sweeps_seconds(tally, 8)
    share = min(max(_CHAIN_SECONDS, 2 * descent), tally.left.seconds)
    models = min(tally.left.models, 8 * _RESTARTS * len(tally.fit.widths))
    count = min(_CHAINS, tally.left.models // models, int(tally.left.seconds / share))
    each = Effort(tally.left.models // count, share)
    promising = np.arange(len(tally.fit.widths)) if effects is None else effects.ranked()

    def chain(fork: Tally, index: int) -> None:
        rng = stream(seed, 2, number, index)
        for _ in range(_RESTARTS):
            if not fork.exhausted:
                descend(fork, _nearby(fork, promising, rng), _SWAPS // 2)

    tally.round(chain, range(count), each, runner, min(share, _RESTARTS * descent))


def _nearby(tally: Tally, promising: IntVector, rng: np.random.Generator) -> BoolVector:
    """The best model, with a window of its own and of promising terms set by a Gray-code rank."""
    model = tally.best
    inside = rng.permutation(np.flatnonzero(model))[: _WINDOW // 2]
    outside = promising[~model[promising]]
    # A term's chance falls as the reciprocal of its place in the screening.
    keys = rng.exponential(size=len(outside)) * (np.arange(len(outside)) + _WINDOW)
    window = np.append(inside, outside[np.argsort(keys)[: _WINDOW - len(inside)]])
    model[window] = gray_models(spread_ranks(2 ** len(window), 1, rng), len(window))[0]
    model[rng.permutation(np.flatnonzero(model))[tally.penalty.max_size :]] = False
    return without_orphans(tally.fit, model)


def _sweeps_seconds(tally: Tally, sweeps: int) -> float:
    """Trying each term beside the best model, so many times."""
    widths = tally.fit.widths
    each = tally.fit.seconds(int(widths[tally.best].sum()), int(widths.mean()))
    return sweeps * (len(widths) * each + 2e-4)
