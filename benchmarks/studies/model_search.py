"""`python -m benchmarks.studies.model_search [REPLICATES]`: searches at equal budgets of models.

Banks and Olszewski leave this experiment as future work. A second table counts the false terms
that the default search keeps.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import print_table
from engine.core.runner import INLINE
from engine.search.regression.budgeted import budgeted_search
from engine.search.regression.criteria import safe_size
from engine.search.regression.linear import compress, linear_fits
from engine.search.regression.plan import Effort
from engine.search.regression.problem import Regression
from engine.search.regression.screening import Design, factorial_design, gray_design
from engine.search.regression.stepwise import descend
from engine.search.regression.tally import Tally
from tests.support.regression import correlated, friedman, named, search

Rng = np.random.Generator


def sparse(rows: int, predictors: int, real: int, correlation: float, rng: Rng) -> Regression:
    design = rng.permutation(correlated(rng, rows, predictors, correlation), axis=1)
    signal = design[:, :real] @ rng.choice([-1, 1], real)
    return Regression.of(design, signal + rng.normal(size=rows))


def masked(rng: Rng) -> Regression:
    """Three pairs of near twins, of which only the differences matter."""
    design, differences = rng.normal(size=(200, 40)), rng.normal(size=(200, 3))
    design[:, 3:6] = design[:, :3] + differences / 10
    return Regression.of(design, differences.sum(axis=1) + rng.normal(size=200))


def designed(design: Design, tally: Tally, seed: int) -> None:
    budgeted_search(tally, design, seed, INLINE)


def at_random(tally: Tally, seed: int) -> None:
    """A size at random, then a subset of that size."""
    rng, count = np.random.default_rng(seed), tally.left.models
    sizes = rng.integers(tally.penalty.max_size + 1, size=(count, 1))
    tally.score(rng.random((count, len(tally.fit.widths))).argsort(axis=1) < sizes)


PROBLEMS: dict[str, Callable[[Rng], Regression]] = {
    "40 terms, correlation 0.5": partial(sparse, 200, 40, 6, 0.5),
    "40 terms, correlation 0.95": partial(sparse, 100, 40, 10, 0.95),
    "40 terms, masked pairs": masked,
    "200 terms, 60 rows": partial(sparse, 60, 200, 7, 0.5),
}
SEARCHES: dict[str, Callable[[Tally, int], object]] = {
    "Gray code": partial(designed, gray_design),
    "factorial": partial(designed, factorial_design),
    "random": at_random,
    "stepwise": lambda tally, seed: descend(tally, tally.base),
}
MODELS_PER_TERM = (3, 20, 200)


def equal_budgets(replicates: int) -> Iterator[list[object]]:
    """How often each search ends at the best model that any of them finds with any budget."""
    for name, make in PROBLEMS.items():
        scores = np.empty((replicates, len(MODELS_PER_TERM), len(SEARCHES)))
        for seed in range(replicates):
            regression = make(np.random.default_rng(seed))
            (fit,) = linear_fits(regression, compress(regression, regression.response[:, None]))
            rows, terms = regression.design.shape
            penalty = fit.yardstick.penalty("ebic", safe_size(rows, terms))
            for level, each in enumerate(MODELS_PER_TERM):
                for column, run in enumerate(SEARCHES.values()):
                    tally = Tally.start(fit, penalty, 1, Effort(each * terms, 60))
                    run(tally, seed)
                    scores[seed, level, column] = tally.leaders.scores.min()
        reached = scores <= scores.min(axis=(1, 2), keepdims=True) * (1 + 1e-9)
        for each, shares in zip(MODELS_PER_TERM, reached.mean(axis=0), strict=True):
            yield [name, each, *(f"{share:.0%}" for share in shares)]


def false_terms(replicates: int) -> Iterator[list[object]]:
    def straight(rows: int, predictors: int, rng: Rng) -> dict[str, object]:
        regression = sparse(rows, predictors, 5, 0.5, rng)
        return named(regression.design, regression.response)

    curved = partial(friedman, rows=1000, predictors=100)
    for name, make, fit, count in [
        ("Friedman, n = 1,000, p = 100", curved, "additive", replicates // 2),
        ("Friedman, n = 1,000, p = 100", curved, "mars", replicates // 20),
        ("linear, n = 80, p = 500", partial(straight, 80, 500), "linear", replicates // 2),
        ("linear, n = 50, p = 30", partial(straight, 50, 30), "linear", replicates),
        ("linear, n = 80, p = 20", partial(straight, 80, 20), "additive", replicates // 2),
    ]:
        samples = (make(np.random.default_rng(seed)) for seed in range(count))
        chosen = [search(columns, fit=fit).summary.best_terms for columns in samples]
        real = np.mean([sum(int(term[1:]) < 5 for term in terms) for terms in chosen])
        yield [name, fit, count, f"{real:.2f}", f"{np.mean(list(map(len, chosen))) - real:.2f}"]


if __name__ == "__main__":
    replicates = int(sys.argv[1]) if sys.argv[1:] else 40
    print_table(["problem", "models a term", *SEARCHES], equal_budgets(replicates))
    print_table(["data", "fit", "samples", "of 5 real", "false"], false_terms(replicates))
