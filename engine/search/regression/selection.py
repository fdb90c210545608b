"""The whole of a model search: compress, search, refit the winners, and test."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.arrays import BoolMatrix, BoolVector, IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner
from engine.search.regression.estimates import estimate
from engine.search.regression.findings import Estimates, Hinge, Ranking, Selection, basis_matrix
from engine.search.regression.leaders import members
from engine.search.regression.linear import LinearFit, compress
from engine.search.regression.mars import MarsFit
from engine.search.regression.permutation import permutation_gains
from engine.search.regression.plan import Settings
from engine.search.regression.problem import Regression
from engine.search.regression.projection import redundant
from engine.search.regression.search import fits_for, search, shares, weighing_penalty
from engine.search.regression.tally import Fit, Tally, without_orphans

_TIE_DIGITS = 9


def select_model(
    regression: Regression, settings: Settings, seed: int = 0, runner: Runner = INLINE
) -> Selection:
    """Find the subsets of terms that predict the response best [1]_.

    References
    ----------
    .. [1] Banks and Olszewski, "Combinatorial search in multivariate statistics", section 2.
    """
    response = regression.response[:, None]
    factor = runner.once(partial(compress, regression, response))
    (fit,) = fits_for(regression, response, factor, settings)
    with runner.part(0.2 if settings.permutations else 1):
        tally, outcome = search(fit, settings, seed, runner)
    gain, null_gains = np.nan, np.empty(0)
    if settings.permutations:
        gain, null_gains = permutation_gains(regression, fit, settings, seed, runner)

    top, by_size = _refit(tally, settings.top)
    total = float(factor[:, -1] @ factor[:, -1])
    ranking = partial(_ranking, regression, fit, settings, total)
    best = top[0][0]
    effects, inclusion = outcome.effects, outcome.inclusion
    if effects is not None:
        partners = np.where(effects.partners < 0, -1, fit.terms[effects.partners])
        effects = effects._replace(terms=fit.terms[effects.terms], partners=partners)
    estimates, hinges = _estimates(regression, factor, fit, best)
    return Selection(
        route=outcome.route,
        exact=outcome.exact,
        sizes_exact=outcome.sizes_exact,
        models_evaluated=tally.spent.models,
        searched=fit.terms,
        max_size=tally.penalty.max_size,
        collinear=isinstance(fit, LinearFit)
        and fit.dependent
        and fit.yardstick.rank < len(response),
        top=ranking(*top),
        by_size=ranking(*by_size),
        perfect=bool(top[1][0] < 2 * fit.yardstick.floor),
        inclusion=_local_inclusion(tally, settings, best) if inclusion is None else inclusion,
        effects=effects,
        estimates=estimates,
        hinges=hinges,
        null_gains=null_gains,
        gain=gain,
    )


Fitted = tuple[BoolMatrix, Vector, IntVector]  # models, with their rss and df


def _refit(tally: Tally, top: int) -> tuple[Fitted, Fitted]:
    """The top models and the best of each size. Of tied models, that with earlier terms wins."""
    models, rss, df = tally.leaders.seated()
    first = _distinct(models)
    models, rss, df = models[first], rss[first], df[first]
    if isinstance(tally.fit, LinearFit):
        rss = tally.fit.measure(tally.base, members(models))[0]
    sizes = models.sum(axis=1)
    scores = tally.penalty.scores(rss, sizes, df)
    ranked = np.lexsort((sizes, np.log(scores).round(_TIE_DIGITS)))[:top]
    by_rss = np.lexsort((df, np.log(rss).round(_TIE_DIGITS)))
    each = by_rss[np.unique(sizes[by_rss], return_index=True)[1]]
    return (models[ranked], rss[ranked], df[ranked]), (models[each], rss[each], df[each])


def _distinct(models: BoolMatrix) -> IntVector:
    """The position of each different model, those with earlier terms first."""
    positions = {(~model).tobytes(): position for position, model in enumerate(models)}
    return np.array([positions[key] for key in sorted(positions)])


def _ranking(
    regression: Regression,
    fit: Fit,
    settings: Settings,
    total: float,
    models: BoolMatrix,
    rss: Vector,
    df: IntVector,
) -> Ranking:
    yardstick = fit.yardstick
    degenerate = np.zeros(len(models), dtype=np.bool_)
    if isinstance(fit, MarsFit):
        degenerate[:] = [(fit.spline(model).used != model).any() for model in models]
    elif isinstance(fit, LinearFit) and fit.dependent:
        degenerate[:] = [redundant(fit.space, model) for model in models]
    unexplained = np.where(rss < 2 * yardstick.floor, 0, rss - yardstick.floor)
    return Ranking(
        models=_with_forced(regression, fit, models),
        rss=total * unexplained,
        df=yardstick.base_df + df,
        values=yardstick.values(settings.criterion, rss, models.sum(axis=1), df, total),
        r_squared=np.maximum(1 - unexplained, 0),
        degenerate=degenerate,
    )


def _with_forced(regression: Regression, fit: Fit, models: BoolMatrix) -> BoolMatrix:
    whole = np.tile(regression.forced, (len(models), 1))
    whole[:, fit.terms] = models
    return whole


def _local_inclusion(tally: Tally, settings: Settings, best: BoolVector) -> Vector:
    """Inclusion among the leaders, and for a linear fit the best model's neighbours too."""
    fit, weighing = tally.fit, weighing_penalty(tally.fit, settings)
    models, rss, df = tally.leaders.seated()
    if isinstance(fit, LinearFit):
        flipped = best ^ np.eye(len(best), dtype=np.bool_)
        valid = (without_orphans(fit, flipped) == flipped).all(axis=1)
        smaller, added = flipped[valid & best], np.flatnonzero(valid & ~best)
        measured = [fit.measure(tally.base, members(smaller)), fit.measure(best, added[:, None])]
        rss, df = map(np.concatenate, zip((rss, df), *measured, strict=True))
        models = np.vstack([models, smaller, flipped[added]])
    first = _distinct(models)
    return shares(fit, models[first], weighing.scores(rss, models.sum(axis=1), df)[first])


def _estimates(
    regression: Regression, factor: Matrix, fit: Fit, best: BoolVector
) -> tuple[Estimates, list[list[Hinge]] | None]:
    if not isinstance(fit, MarsFit):
        columns = regression.columns(_with_forced(regression, fit, best[None])[0])
        return estimate(regression, factor, columns, fit.yardstick), None
    forced = regression.columns(regression.forced).tolist()
    products = [[Hinge(column=column, knot=0, sign=0)] for column in forced]
    products += fit.spline(best).products
    expanded = replace(regression, design=basis_matrix(regression.design, products))
    factor = compress(expanded, regression.response[:, None])
    return estimate(expanded, factor, np.arange(len(products)), fit.yardstick), products
