"""Mixtures and latent classes beside scikit-learn, mclust and PyPI's polca.

polca needs Python 3.12: set POLCA_PYTHON to an interpreter that has it.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import sklearn.mixture

from benchmarks.harness import Comparison, run_r, timed
from engine.clustering.methods.gaussian_mixture import GaussianMixture
from engine.clustering.methods.latent_classes import LatentClasses
from engine.clustering.mixtures.models import MODELS
from engine.clustering.mixtures.normal import Normals
from engine.clustering.mixtures.repeats import find_repeats
from engine.core.method import analyse
from engine.modality.methods.mixture_test import MixtureTest
from tests.support.api import Api
from tests.support.data import dataset
from tests.support.mixtures import class_sample, named, normal_sample

POLCA = """
import json, sys, time, polars, pypolca
data = polars.DataFrame(json.load(sys.stdin))
formula, start = f"cbind({', '.join(data.columns)}) ~ 1", time.process_time()
fits = [pypolca.fit(formula, data, nclass=4, seed=seed, calc_se=False) for seed in range(3)]
print(json.dumps([(time.process_time() - start) / 3, max(fit.loglik for fit in fits)]))
"""


def an_iteration() -> Comparison:
    points, _ = normal_sample(np.random.default_rng(100), 20_000, 8, 5, separation=0.5)
    scales = points.std(axis=0)
    family = Normals.of(
        (points - points.mean(axis=0)) / scales, np.ones(len(points)), scales, find_repeats(points)
    )
    start = family.fresh("VVV", 5, 0, np.random.default_rng(0))
    seconds, fit = timed(partial(family.fitted, "VVV", start, -1, 40))
    peer = sklearn.mixture.GaussianMixture(5, tol=0, max_iter=40, random_state=0)
    peer_seconds, _ = timed(partial(peer.fit, points))
    assert fit
    return Comparison(
        work="mixture, VVV, 20,000 x 8, 5 classes, an iteration (engine)",
        seconds=seconds / fit.iterations,
        peer="scikit-learn",
        peer_seconds=peer_seconds / peer.n_iter_,
        target=2,
        agrees=family.log_likelihood(fit) >= peer.score(points) * len(points) - 0.01,
    )


def every_model(seed: int) -> Comparison:
    points, _ = normal_sample(np.random.default_rng(seed), 2000, 8, 5)
    theirs = run_r(
        """library(mclust); seconds <- cpu(found <- mclustBIC(x, verbose = FALSE))
        list(seconds = seconds, bic = -unclass(found)[, models])""",
        x=points,
        models=MODELS,
    )
    seconds, result = timed(partial(analyse, GaussianMixture(), dataset(named(points))), repeats=2)
    bics = np.array([[np.nan if bic == "NA" else bic for bic in line] for line in theirs["bic"]])
    lower = sum(
        (each["bic"] or np.inf) > bics[each["clusters"] - 1, MODELS.index(each["model"])] + 0.02
        for each in result.tables["candidates"].to_pylist()
    )
    return Comparison(
        work=f"14 models by 1 to 9 classes, 2,000 x 8, {lower} of 126 below the peer (engine)",
        seconds=seconds,
        peer="mclust",
        peer_seconds=theirs["seconds"],
        target=2,
        agrees=result.summary.model_dump()["bic"] <= np.nanmin(bics) + 0.02,
    )


def a_test(clusters: int) -> Comparison:
    points, _ = normal_sample(np.random.default_rng(102), 1000, 4, clusters)
    theirs = run_r(
        """library(mclust)
        seconds <- cpu(test <- mclustBootstrapLRT(x, "VVV", nboot = 199, maxG = 1, verbose = FALSE))
        list(seconds = seconds, statistic = test$obs)""",
        x=points,
    )
    seconds, result = timed(partial(analyse, MixtureTest(replicates=199), dataset(named(points))))
    return Comparison(
        work=f"mixture test, 1,000 x 4 from {clusters} components, 199 replicates (engine)",
        seconds=seconds,
        peer="mclust",
        peer_seconds=theirs["seconds"],
        target=2,
        agrees=result.summary.model_dump()["statistic"] >= theirs["statistic"] - 0.02,
    )


def classes() -> Iterator[Comparison]:
    columns = named(class_sample(np.random.default_rng(103), 50_000, 15, 3, 4)[0] + 1)
    finished = subprocess.run(
        [os.environ.get("POLCA_PYTHON", sys.executable), "-c", POLCA],
        input=json.dumps(columns, default=np.ndarray.tolist),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    peer_seconds, log_likelihood = json.loads(finished.stdout.splitlines()[-1])
    for starts in (1, 20):
        method = LatentClasses(clusters=4, starts=starts)
        seconds, result = timed(partial(analyse, method, dataset(columns)))
        yield Comparison(
            work=f"latent classes, 50,000 x 15, 4 classes, starts = {starts} (engine)",
            seconds=seconds,
            peer="polca",
            peer_seconds=starts * peer_seconds,
            target=2,
            agrees=result.summary.model_dump()["log_likelihood"] >= log_likelihood - 0.01,
        )


def measure(api: Api) -> Iterator[Comparison]:
    yield an_iteration()
    yield from map(every_model, (101, 104))
    yield from map(a_test, (1, 2))
    yield from classes()
