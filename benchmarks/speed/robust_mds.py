"""Robust scaling beside a loop over vegan's monoMDS, and beside one plain scikit-learn fit."""

from collections.abc import Iterator
from functools import partial
from math import comb

import numpy as np
from scipy.spatial.distance import pdist, squareform

from benchmarks.harness import Comparison, run_r, timed
from tests.support.api import Api
from tests.support.scaling import as_columns, planted, stress_of, without_cases

SUBSETS_IN_R = 1500
# Every fit starts from one shared map, which is quicker than monoMDS's random start.
MONO_MDS = """
    library(vegan)
    start <- cmdscale(delta)
    fit <- function(out) monoMDS(as.dist(delta[-out, -out]), start[-out, ], model = model)
    stress <- numeric(nrow(subsets))
    seconds <- cpu(for (at in seq_along(stress)) stress[at] <- fit(subsets[at, ])$stress)
    best <- subsets[which.min(stress), ]
    list(seconds = seconds, best = best, points = unname(fit(best)$points))
"""


def measure(api: Api) -> Iterator[Comparison]:
    yield whole_walk(api, "metric", "linear", target=50)
    yield whole_walk(api, "ordinal", "global", target=10)
    yield from large(api)


def whole_walk(api: Api, scaling: str, model: str, target: float) -> Comparison:
    matrix = planted(50, bad=3, seed=101)
    dataset = api.upload(as_columns(matrix))
    seconds, job = timed(partial(api.run, "robust_mds", dataset, exclude=3, scaling=scaling))
    ours = [int(label[1:]) for label in job.summary["excluded"]]

    rng = np.random.default_rng(0)
    subsets = [ours, *(np.sort(rng.choice(50, 3, replace=False)) for _ in range(SUBSETS_IN_R - 1))]
    peer = run_r(MONO_MDS, delta=matrix, subsets=np.array(subsets) + 1, model=model)
    rest, points = without_cases(matrix, ours), np.array(peer["points"])
    # monoMDS rescales its map.
    distances = pdist(points)
    points *= distances @ squareform(rest) / (distances @ distances)
    return Comparison(
        work=f"{scaling} MDS, n = 50, all 19,600 ways to drop 3",
        seconds=seconds,
        peer="monoMDS",
        peer_seconds=peer["seconds"] * comb(50, 3) / SUBSETS_IN_R,
        target=target,
        agrees=job.summary["exact"]
        and [case - 1 for case in peer["best"]] == ours
        and job.summary["stress"] <= stress_of(points, rest, scaling == "ordinal") * (1 + 1e-4),
    )


def large(api: Api) -> Iterator[Comparison]:
    from sklearn.manifold import MDS

    matrix = planted(2000, bad=100, seed=102)
    dataset = api.upload(as_columns(matrix))
    plain = MDS(metric="precomputed", init="classical_mds", n_init=1)
    peer_seconds, points = timed(partial(plain.fit_transform, matrix), repeats=2)
    for exclude in (100, "auto"):
        seconds, job = timed(partial(api.run, "robust_mds", dataset, exclude=exclude))
        yield Comparison(
            work=f"MDS, n = 2,000 with 100 bad cases, exclude: {exclude}",
            seconds=seconds,
            peer="one plain scikit-learn fit",
            peer_seconds=peer_seconds,
            target=2,
            agrees=job.summary["excluded"] == [f"c{case}" for case in range(100)]
            and job.summary["full_stress"] <= stress_of(points, matrix) * (1 + 1e-4),
        )
