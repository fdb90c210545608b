"""The best subset of every size, and the walk over every model, beside R's leaps."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Comparison, run_r, timed
from engine.search.regression.findings import Selection
from engine.search.regression.plan import Settings
from engine.search.regression.problem import Regression
from engine.search.regression.selection import select_model
from tests.support.api import Api, Finished
from tests.support.regression import correlated, named

ROWS, SEEDS = 1000, range(100, 105)
LMSUBSETS_SHARE = 0.14  # a fifth of lmSubsets' time at p = 60, over leaps' at p = 40
LEAPS = """
    seconds <- cpu(fit <- leaps::regsubsets(x, y, nvmax = ncol(x), really.big = TRUE))
    list(seconds = seconds, rss = summary(fit)$rss)
"""


def workload(predictors: int, seed: int, correlation: float = 0.5, signal: float = 1) -> Regression:
    rng = np.random.default_rng(seed)
    design = correlated(rng, ROWS, predictors, correlation)
    real = design[:, rng.choice(predictors, predictors // 4, replace=False)]
    return Regression.of(design, signal * real.sum(axis=1) + 4 * rng.normal(size=ROWS))


def tied(predictors: int, seed: int) -> Regression:
    """Binary predictors and a response of few values."""
    smooth = workload(predictors, seed)
    return Regression.of((smooth.design > 0) * 1.0, (smooth.response / 6).round())


def beside_leaps(work: str, make: Callable[[int], Regression], seeds: range) -> Comparison:
    seconds = peer_seconds = 0.0
    agrees = True
    for regression in map(make, seeds):
        peer = run_r(LEAPS, x=regression.design, y=regression.response)
        ours, found = timed(partial(prove, regression), repeats=7)
        seconds, peer_seconds = seconds + ours, peer_seconds + peer["seconds"]
        agrees &= found.sizes_exact and np.allclose(found.by_size.rss[1:], peer["rss"], rtol=1e-8)
    return Comparison(
        work=f"{work} (engine)",
        seconds=seconds,
        peer="leaps",
        peer_seconds=peer_seconds,
        target=500,
        agrees=agrees,
    )


def prove(regression: Regression) -> Selection:
    return select_model(regression, Settings(strategy="branch_and_bound"))


def job(api: Api, regression: Regression, **params: str) -> tuple[float, Finished]:
    dataset = api.upload(named(regression.design, regression.response))
    return timed(partial(api.run, "model_search", dataset, response="y", **params), repeats=1)


def measure(api: Api) -> Iterator[Comparison]:
    standard = beside_leaps("every size, p = 40", partial(workload, 40), SEEDS)
    yield standard

    jobs = [job(api, workload(60, seed)) for seed in SEEDS]
    yield Comparison(
        work="every size, p = 60",
        seconds=sum(seconds for seconds, _ in jobs),
        peer="lmSubsets, scaled from leaps at p = 40",
        peer_seconds=5 * LMSUBSETS_SHARE * standard.peer_seconds,
        target=5,
        agrees=all(finished.summary["sizes_exact"] for _, finished in jobs),
    )

    for name, regression in [("", workload(32, 100)), (", no signal", workload(32, 101, signal=0))]:
        seconds, finished = job(api, regression, strategy="gray_code")
        rss = [row["rss"] for row in finished.table("best_by_size")]
        yield Comparison(
            work=f"all 2^32 models{name}",
            seconds=seconds,
            peer="leaps at p = 40",
            peer_seconds=standard.peer_seconds,
            target=3,
            agrees=finished.summary["models_evaluated"] == 2**32
            and np.allclose(rss, prove(regression).by_size.rss[1:], rtol=1e-8),
        )

    for name, make in {
        "correlation 0.9": partial(workload, 40, correlation=0.9),
        "no signal": partial(workload, 40, signal=0),
        "heavy ties": partial(tied, 40),
    }.items():
        yield beside_leaps(f"every size, p = 40, {name}", make, SEEDS[:1])
