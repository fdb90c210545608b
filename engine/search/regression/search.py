"""Carry out a plan on the fit that the settings ask for."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolMatrix, Matrix, Vector
from engine.core.runner import Runner, spans
from engine.search.regression.branch_and_bound import branch_and_bound
from engine.search.regression.budgeted import budgeted_search
from engine.search.regression.criteria import Penalty
from engine.search.regression.findings import Effects
from engine.search.regression.leaders import members
from engine.search.regression.linear import LinearFit, linear_fits
from engine.search.regression.mars import MarsFit
from engine.search.regression.plan import (
    SIZES_SECONDS,
    UNLIMITED,
    Effort,
    Route,
    Settings,
    plan_search,
)
from engine.search.regression.problem import Regression
from engine.search.regression.screening import factorial_design, gray_design
from engine.search.regression.stepwise import forward
from engine.search.regression.tally import Fit, Tally
from engine.search.regression.walk import gray_models, walk

_NO_LIMIT = Effort(UNLIMITED, np.inf)


class Outcome(NamedTuple):
    route: Route
    exact: bool
    sizes_exact: bool
    inclusion: Vector | None = None  # over every model
    effects: Effects | None = None


def fits_for(
    regression: Regression, responses: Matrix, factor: Matrix, settings: Settings
) -> list[Fit]:
    linear = linear_fits(regression, factor)
    if not settings.mars_degree:
        return list(linear)
    return [
        MarsFit.of(replace(regression, response=response), fit, settings)
        for response, fit in zip(responses.T, linear, strict=True)
    ]


def search(
    fit: Fit, settings: Settings, seed: int, runner: Runner, *, best_only: bool = False
) -> tuple[Tally, Outcome]:
    """`best_only` leaves out the best of each size, as the search of a permutation can."""
    rows = fit.yardstick.rows - fit.yardstick.base_df + 1
    plan = plan_search(settings, rows, fit.widths, best_only=best_only)
    penalty = fit.yardstick.penalty(settings.criterion, settings.max_size, settings.max_df)
    allowance = _NO_LIMIT if plan.route == "every_model" else plan.allowance
    tally = Tally.start(fit, penalty, settings.top, allowance)
    if not len(fit.widths):
        return tally, Outcome("every_model", True, True, np.empty(0))

    def run() -> Outcome:
        if plan.route == "every_model":
            return Outcome(plan.route, True, True, _visit_all(tally, settings, runner))
        if plan.route == "branch_and_bound" and isinstance(fit, LinearFit):
            return _prove(tally, fit, settings, seed, runner, best_only)
        design = factorial_design if plan.route == "factorial" else gray_design
        effects = budgeted_search(tally, design, seed, runner)
        if not best_only and isinstance(fit, LinearFit):
            forward(tally, patience=10)
        return Outcome(plan.route, False, False, effects=effects)

    return tally, tally.once(run, runner)


def weighing_penalty(fit: Fit, settings: Settings) -> Penalty:
    """Models are weighed by BIC, or by its extension if that is the criterion."""
    criterion = settings.criterion if settings.criterion == "ebic" else "bic"
    return fit.yardstick.penalty(criterion, settings.max_size, settings.max_df)


def shares(fit: Fit, models: BoolMatrix, scores: Vector) -> Vector:
    """The share of these models' weight that goes to each term."""
    weights = (scores.min() / scores) ** (fit.yardstick.rows / 2)
    return np.minimum(weights @ models / weights.sum(), 1)


def _visit_all(tally: Tally, settings: Settings, runner: Runner) -> Vector:
    fit, weighing = tally.fit, weighing_penalty(tally.fit, settings)
    if isinstance(fit, LinearFit):
        tally.once(partial(forward, tally, len(fit.widths)), runner)
        return walk(tally, fit, weighing, runner)

    def visit(fork: Tally, ranks: range) -> tuple[BoolMatrix, Vector]:
        models = gray_models(ranks, len(fit.widths))
        models = models[models.sum(axis=1) <= weighing.max_size]
        rss, df, _ = fork.measure(fork.base, members(models))
        return models, weighing.scores(rss, models.sum(axis=1), df)

    each = fit.seconds(0, int(fit.widths.sum()) // 2)
    length = min(int(0.2 / each) + 1, 2 ** len(fit.widths))
    tally.spent = Effort(0, 0)
    parts = tally.round(
        visit, spans(2 ** len(fit.widths), length), _NO_LIMIT, runner, length * each
    )
    return shares(fit, *map(np.concatenate, zip(*parts, strict=True)))


def _prove(
    tally: Tally, fit: LinearFit, settings: Settings, seed: int, runner: Runner, best_only: bool
) -> Outcome:
    """Prove the top models first, since pruning on the criterion alone is far quicker."""
    whole = tally.allowance
    tally.once(partial(forward, tally, 1), runner)
    tally.allowance = Effort(whole.models, 0.9 * whole.seconds)
    with runner.part(0.6):
        exact = tally.once(partial(branch_and_bound, tally, fit, False, runner), runner)
    tally.allowance = whole
    if not exact:
        budgeted_search(tally, gray_design, seed, runner)
    if not exact or best_only:
        return Outcome("branch_and_bound", exact, False)
    if settings.budget is None:
        seconds = min(whole.seconds, tally.spent.seconds + SIZES_SECONDS)
        tally.allowance = Effort(whole.models, seconds)
    return Outcome("branch_and_bound", True, branch_and_bound(tally, fit, True, runner))
