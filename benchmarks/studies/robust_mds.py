"""`python -m benchmarks.studies.robust_mds [SAMPLES]`: what `exclude: auto` drops.

The threshold was set on other seeds than these.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist, squareform

from benchmarks.harness import print_table
from engine.core.arrays import Matrix, Vector
from engine.core.simulation import stream
from engine.search.scaling.problem import pose
from engine.search.scaling.robust import robust_scaling

Rng = np.random.Generator
Draw = Callable[[Rng, int], Vector]  # the condensed dissimilarities of so many cases


def noisy(rng: Rng, points: Matrix, level: float) -> Vector:
    distances = pdist(points)
    return distances * rng.lognormal(0, level, len(distances))


def square(rng: Rng, cases: int, level: float = 0.03) -> Vector:
    return noisy(rng, rng.random((cases, 2)), level)


def additive(rng: Rng, cases: int, freedom: float) -> Vector:
    distances = pdist(rng.normal(size=(cases, 2)))
    return np.abs(distances + 0.1 * rng.standard_t(freedom, len(distances)))


def normal(rng: Rng, cases: int, spreads: list[float], level: float = 0.0) -> Vector:
    return noisy(rng, rng.normal(0, spreads, (cases, len(spreads))), level)


def clusters(rng: Rng, cases: int) -> Vector:
    centres = rng.normal(0, 4, (4, 4))
    return noisy(rng, centres[np.arange(cases) % 4] + rng.normal(size=(cases, 4)), 0.02)


def gappy(rng: Rng, cases: int) -> Vector:
    distances = square(rng, cases, 0.05)
    return np.where(rng.random(len(distances)) < 0.2, np.nan, distances)


def repeated(rng: Rng, cases: int) -> Vector:
    originals = np.arange(cases) % (cases * 2 // 3)
    return squareform(squareform(square(rng, cases, 0.05))[originals][:, originals])


CLEAN: dict[str, Draw] = {
    "plane, exact": partial(square, level=0),
    "plane, 3% noise": square,
    "plane, 25% noise": partial(square, level=0.25),
    "additive normal noise": partial(additive, freedom=1e6),
    "additive t(5) noise": partial(additive, freedom=5),
    "skewed points, 10% noise": lambda rng, n: noisy(rng, rng.lognormal(0, 0.8, (n, 2)), 0.1),
    "rounded to 7 levels": lambda rng, n: np.ceil(5 * square(rng, n, 0.05)),
    "20% missing": gappy,
    "a third are duplicates": repeated,
    "city-block distances": lambda rng, n: pdist(rng.normal(size=(n, 2)), "cityblock"),
    "cube, 3% noise": lambda rng, n: noisy(rng, rng.random((n, 3)), 0.03),
    "normal, thin third axis, 3% noise": partial(normal, spreads=[1, 1, 0.3], level=0.03),
    "normal, 3 dimensions": partial(normal, spreads=[1, 1, 1]),
    "normal, 6 shrinking dimensions": partial(normal, spreads=[0.6**axis for axis in range(6)]),
    "normal, 10 dimensions": partial(normal, spreads=[1] * 10),
    "skewed, 4 dimensions": lambda rng, n: pdist(rng.lognormal(0, 0.6, (n, 4))),
    "one remote point, 5% noise": lambda rng, n: noisy(
        rng, np.vstack([rng.random((n - 1, 2)), [8, 0]]), 0.05
    ),
    "4 clusters in 4 dimensions": clusters,
    "no structure": lambda rng, n: rng.random(n * (n - 1) // 2),
}

# The noise of the good dissimilarities, and what becomes of the bad ones.
Fault = tuple[float, Callable[[Rng, Vector], Vector]]
BAD_CASES: dict[str, Fault] = {
    "50% noise among 3%": (0.03, lambda rng, d: d * rng.lognormal(0, 0.5, len(d))),
    "30% noise among 5%": (0.05, lambda rng, d: d * rng.lognormal(0, 0.3, len(d))),
    "doubled, among 5%": (0.05, lambda rng, d: 2 * d),
    "0.5 added, among 3%": (0.03, lambda rng, d: d + 0.5),
    "3 added, among 3%": (0.03, lambda rng, d: d + 3),
    "shuffled, among 10%": (0.1, lambda rng, d: rng.permutation(d)),
}
BAD_PAIRS: dict[str, Fault] = {
    "0.5 added, among 3%": BAD_CASES["0.5 added, among 3%"],
    "1 to 5 added, among 10%": (0.1, lambda rng, d: d + rng.uniform(1, 5, len(d))),
}
SIZES = {10: 1.0, 20: 1.0, 50: 0.5, 150: 0.1}  # each with its share of the samples
VARIANTS = {
    "cases, metric": {},
    "cases, ordinal": {"ordinal": True},
    "pairs, metric": {"by_pairs": True},
    "pairs, ordinal": {"ordinal": True, "by_pairs": True},
}


def dropped(condensed: Vector, variant: dict[str, bool]) -> set[int]:
    """The cases dropped, or the pairs as positions in `condensed`."""
    problem = pose(squareform(condensed, checks=False), **variant)
    elements = robust_scaling(problem, budget=1).best.dropped
    if problem.by_pairs:
        positions = squareform(np.arange(len(condensed)))
        elements = positions[problem.first[elements], problem.second[elements]]
    return set(elements.tolist())


def spoiled(rng: Rng, cases: int, fault: Fault, by_pairs: bool) -> tuple[Vector, set[int]]:
    """With a tenth of the cases bad, or a fiftieth of the pairs."""
    level, spoil = fault
    condensed = square(rng, cases, level)
    if by_pairs:
        bad = cells = rng.choice(len(condensed), round(len(condensed) / 50), replace=False)
    else:
        bad = np.arange(cases // 10)
        cells = np.flatnonzero(np.triu_indices(cases, 1)[0] < len(bad))
    condensed[cells] = spoil(rng, condensed[cells])
    return condensed, set(bad.tolist())


def touched(draw: Draw, cases: int, variant: dict[str, bool], samples: int) -> str:
    hits = [bool(dropped(draw(stream(1, cases, each), cases), variant)) for each in range(samples)]
    return f"{np.mean(hits):.1%}"


def found(fault: Fault, cases: int, variant: dict[str, bool], samples: int) -> str:
    shares, innocent = [], []
    for each in range(samples):
        condensed, bad = spoiled(stream(2, cases, each), cases, fault, "by_pairs" in variant)
        chosen = dropped(condensed, variant)
        shares.append(len(chosen & bad) / len(bad))
        innocent.append(len(chosen - bad))
    return f"{np.mean(shares):.0%} ({np.mean(innocent):.2f})"


def main(samples: int) -> None:
    for name, variant in VARIANTS.items():
        # All but the default get a quarter of the samples.
        each = samples / 4 if variant else samples
        plan = [(cases, max(round(each * share), 2)) for cases, share in SIZES.items()]
        header = [f"n = {cases} ({count})" for cases, count in plan]
        print(f"\n{name}: clean datasets that lose anything")
        print_table(
            ["data", *header],
            (
                [kind, *(touched(draw, cases, variant, count) for cases, count in plan)]
                for kind, draw in CLEAN.items()
            ),
        )
        print(f"\n{name}: share of the bad ones found (good ones dropped, per dataset)")
        print_table(
            ["fault", *header],
            (
                [kind, *(found(fault, cases, variant, count) for cases, count in plan)]
                for kind, fault in (BAD_PAIRS if "by_pairs" in variant else BAD_CASES).items()
            ),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
