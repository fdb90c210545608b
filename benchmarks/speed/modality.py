"""Silverman's test and the excess mass test, beside R's multimode."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from benchmarks.harness import Comparison, run_r, timed
from engine.core.arrays import Vector
from tests.support.api import Api
from tests.support.data import example

# multimode finds a critical bandwidth, or an excess mass, for the sample and for each replicate.
_MODETEST = """
    library(multimode)
    set.seed(1)
    seconds <- cpu(test <- modetest(x, mod0 = modes, method = method, B = replicates))
    list(each = seconds / (replicates + 1), statistic = unname(test$statistic), p = test$p.value)
"""
_ONE_COUNT = """
    library(multimode)
    set.seed(1)
    seconds <- cpu(counts <- replicate(replicates, {
        drawn <- sample(x, replace = TRUE) + rnorm(length(x), 0, h)
        nmodes(mean(x) + (drawn - mean(x)) / sqrt(1 + h^2 / var(x)), h, n = 1024)
    }))
    list(each = seconds / replicates, p = mean(counts > modes))
"""


def measure(api: Api) -> Iterator[Comparison]:
    stamps = example("stamps").vector("thickness")
    yield from _silverman(api, "stamps", stamps, 3, 99999, peer_replicates=500, target=400)
    rng = np.random.default_rng(1)
    million = rng.normal(size=10**6) + 2 * rng.integers(2, size=10**6)
    yield from _silverman(api, "1,000,000 rows", million, 1, 9999, peer_replicates=8, target=5000)
    yield _excess_mass(api, "stamps", stamps, 2, peer_replicates=4)
    yield _excess_mass(api, "200 rows", million[:200], 1, peer_replicates=500)


def _job(api: Api, method: str, dataset: str, **params: Any) -> tuple[float, dict[str, Any]]:
    seeds = count()
    return timed(lambda: api.run(method, dataset, seed=next(seeds), **params).summary)


def _silverman(
    api: Api, name: str, x: Vector, modes: int, replicates: int, peer_replicates: int, target: int
) -> Iterator[Comparison]:
    dataset, params = api.upload({"x": x}), {"modes": modes, "replicates": replicates}
    seconds, ours = _job(api, "silverman_test", dataset, variant="silverman", **params)
    default_seconds, _ = _job(api, "silverman_test", dataset, **params)
    peer = run_r(_MODETEST, x=x, modes=modes, method="SI", replicates=peer_replicates)
    work = f"Silverman, {name}, modes = {modes}, {replicates:,} replicates"
    # multimode inflates its replicates, so only the bandwidths can agree, as far as its grid goes.
    agrees = math.isclose(ours["critical_bandwidth"], peer["statistic"], rel_tol=0.01)
    for variant, taken in (("silverman", seconds), ("robust", default_seconds)):
        yield Comparison(
            work=f"{work}, `{variant}`",
            seconds=taken,
            peer="multimode",
            peer_seconds=peer["each"] * replicates,
            target=target,
            agrees=agrees,
        )
    counts = 10 * peer_replicates
    peer = run_r(_ONE_COUNT, x=x, modes=modes, h=ours["critical_bandwidth"], replicates=counts)
    yield Comparison(
        work=f"{work}, `silverman`",
        seconds=seconds,
        peer="one count a replicate in R",
        peer_seconds=peer["each"] * replicates,
        target=1,
        agrees=_within_error(ours["p_value"], peer["p"], counts),
    )


def _excess_mass(api: Api, name: str, x: Vector, modes: int, peer_replicates: int) -> Comparison:
    # multimode breaks ties at random, so both get the same sample without any.
    ties = len(np.unique(x)) < len(x)
    x = x + ties * np.diff(np.unique(x)).min() * np.random.default_rng(1).uniform(-0.5, 0.5, len(x))
    seconds, ours = _job(
        api, "excess_mass_test", api.upload({"x": x}), modes=modes, replicates=9999
    )
    peer = run_r(_MODETEST, x=x, modes=modes, method="ACR", replicates=peer_replicates)
    exact = run_r("multimode::excessmass(x, modes)", x=x, modes=modes)
    return Comparison(
        work=f"excess mass, {name}, modes = {modes}, {ours['replicates']:,} replicates",
        seconds=seconds,
        peer="multimode's ACR",
        peer_seconds=peer["each"] * ours["replicates"],
        target=20,
        agrees=math.isclose(ours["statistic"], exact, rel_tol=1e-9),
    )


def _within_error(p_value: float, estimate: float, replicates: int) -> bool:
    return abs(estimate - p_value) <= 3.5 * math.sqrt(p_value * (1 - p_value) / replicates)
