"""The level and the power of the tests of a number of components.

Run `python -m benchmarks.studies.mixtures [SAMPLES]`.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import print_table
from engine.clustering.methods.latent_classes import LatentClasses
from engine.core.arrays import Matrix
from engine.core.method import Method
from engine.core.runner import INLINE
from engine.modality.methods.mixture_test import MixtureTest
from tests.support.data import dataset
from tests.support.mixtures import class_sample, named

Draw = Callable[[np.random.Generator], Any]


def normals(rows: int, columns: int = 1, gap: float = 0, share: float = 0.5) -> Draw:
    def draw(rng: np.random.Generator) -> Matrix:
        points = rng.normal(size=(rows, columns))
        points[:, 0] += gap * (rng.random(rows) < share)
        return points

    return draw


def incomplete_answers(rng: np.random.Generator) -> Matrix:
    codes = class_sample(rng, 200, 8, 2, 1)[0]
    return np.where(rng.random(codes.shape) < 0.2, np.nan, codes)


# With 19 replicates a bootstrap test can reject at exactly 5%, so its level needs no more.
BOOTSTRAP = MixtureTest(replicates=19)
LIMIT = MixtureTest(null="gaussian_process", replicates=999)
KNOWN = MixtureTest(null="gaussian_process", replicates=999, mean=0, deviation=1)
CASES: list[tuple[str, str, Method, Draw]] = [
    ("bootstrap", "normal, 200 x 3", BOOTSTRAP, normals(200, 3)),
    ("bootstrap", "rounded normal, 300", BOOTSTRAP, lambda rng: normals(300)(rng).round()),
    (
        "bootstrap, EEE, 2 against 3",
        "two normals 4 apart, 200 x 2",
        MixtureTest(replicates=19, null_clusters=2, model="EEE"),
        normals(200, 2, 4),
    ),
    ("bootstrap", "two normals 3 apart, 500 x 2 (power)", BOOTSTRAP, normals(500, 2, 3)),
    *(("limit", f"normal, {rows:,}", LIMIT, normals(rows)) for rows in (50, 500, 5000)),
    ("limit", "two normals 2 apart, 500 (power)", LIMIT, normals(500, gap=2)),
    *(("limit, known null", f"normal, {rows:,}", KNOWN, normals(rows)) for rows in (50, 500)),
    (
        "latent classes",
        "one class, 200 x 8, a fifth missing",
        LatentClasses(clusters=1, replicates=19),
        incomplete_answers,
    ),
]


def rejected(method: Method, draw: Draw, samples: int) -> float:
    def p_value(seed: int) -> float:
        data = dataset(named(draw(np.random.default_rng([1, seed]))))
        resolved = method.resolved(data.profile)
        return resolved.run(resolved.check(data), seed, INLINE).summary().model_dump()["p_value"]

    return sum(p_value(seed) <= 0.05 for seed in range(samples)) / samples


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print_table(
        ["test", "sample", "rejected at 5%"],
        ([test, name, f"{rejected(*case, samples):.3f}"] for test, name, *case in CASES),
    )
