"""`python -m benchmarks.studies.robust_mds [SAMPLES [VARIANT ...]]`: what `exclude: auto` drops.

The threshold was set on other seeds than these.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from benchmarks.harness import print_table
from engine.core.arrays import Matrix, Vector
from engine.core.simulation import stream
from engine.search.scaling.problem import pose
from engine.search.scaling.robust import screened

Rng = np.random.Generator
Draw = Callable[[Rng, int], Vector]  # the condensed dissimilarities of so many cases
Variant = dict[str, Any]  # arguments of `pose`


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


def ring(rng: Rng, cases: int) -> Vector:
    angles = rng.uniform(0, 2 * np.pi, cases)
    return noisy(rng, np.column_stack([np.cos(angles), np.sin(angles)]), 0.08)


def abundances(rng: Rng, cases: int) -> Vector:
    """Counts of 40 species, each of which peaks somewhere on two gradients."""
    sites, peaks = rng.random((cases, 1, 2)), rng.random((40, 2))
    return pdist(rng.poisson(20 * np.exp(-12 * ((sites - peaks) ** 2).sum(axis=2))), "braycurtis")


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
    "a ring, 8% noise": ring,
    "Bray-Curtis on two gradients": abundances,
    "t(4) points, 5% noise": lambda rng, n: noisy(rng, rng.standard_t(4, (n, 2)), 0.05),
    "two remote points, 3% noise": lambda rng, n: noisy(
        rng, np.vstack([rng.random((n - 2, 2)), [3, 2], [-1, 20]]), 0.03
    ),
    "3 tight clusters, 5% noise": lambda rng, n: noisy(
        rng, rng.normal(0, 6, (3, 2))[np.arange(n) % 3] + rng.normal(0, 0.5, (n, 2)), 0.05
    ),
    "capped, 5% noise": lambda rng, n: np.minimum(square(rng, n, 0.05), 0.7),
}
# The samples of an ordinal variant take these in turn.
DISTORTIONS: dict[str, Callable[[Vector], Vector]] = {
    "as they are": lambda d: d,
    "squared": np.square,
    "log(1 + d)": np.log1p,
    "exp(d)": np.exp,
    "ranks": partial(rankdata, nan_policy="omit"),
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


def dropped(condensed: Vector, variant: Variant) -> set[int]:
    """The cases dropped, or the pairs as positions in `condensed`."""
    problem = pose(squareform(condensed, checks=False), **variant)
    elements = screened(problem)[1].dropped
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


def touched(draw: Draw, cases: int, variant: Variant, samples: int) -> list[bool]:
    distortions = cycle(DISTORTIONS.values() if "ordinal" in variant else [lambda d: d])
    drawn = (draw(stream(1, cases, each), cases) for each in range(samples))
    return [bool(dropped(next(distortions)(condensed), variant)) for condensed in drawn]


def found(fault: Fault, distortion: str, cases: int, variant: Variant, samples: int) -> str:
    shares, innocent = [], []
    for each in range(samples):
        condensed, bad = spoiled(stream(2, cases, each), cases, fault, "by_pairs" in variant)
        chosen = dropped(DISTORTIONS[distortion](condensed), variant)
        shares.append(len(chosen & bad) / len(bad))
        innocent.append(len(chosen - bad))
    return f"{np.mean(shares):.0%} ({np.mean(innocent):.2f})"


def print_clean(variant: Variant, plan: dict[int, int]) -> None:
    hits = [
        np.array([touched(draw, cases, variant, count) for draw in CLEAN.values()])
        for cases, count in plan.items()
    ]
    parts: dict[str, Any] = {kind: np.s_[row] for row, kind in enumerate(CLEAN)}
    if "ordinal" in variant:
        turns = len(DISTORTIONS)
        parts |= {f"all, {name}": np.s_[:, at::turns] for at, name in enumerate(DISTORTIONS)}
    parts["all"] = np.s_[:]
    print_table(
        ["data", *(f"n = {cases} ({count})" for cases, count in plan.items())],
        ([name, *(f"{each[part].mean():.1%}" for each in hits)] for name, part in parts.items()),
    )


def print_axis_short(variant: Variant, plan: dict[int, int]) -> None:
    def share(axes: int, cases: int, count: int) -> str:
        draw = partial(normal, spreads=[1] * (axes + 1))
        return f"{np.mean(touched(draw, cases, {**variant, 'dimensions': axes}, count)):.1%}"

    print_table(
        ["dimensions", *(f"n = {cases} ({count})" for cases, count in plan.items())],
        ([str(axes), *(share(axes, *size) for size in plan.items())] for axes in (1, 3, 4, 6)),
    )


def print_spoiled(variant: Variant, plan: dict[int, int]) -> None:
    faults = BAD_PAIRS if "by_pairs" in variant else BAD_CASES
    distortions = ["as they are", *["ranks"] * ("ordinal" in variant)]
    print_table(
        ["fault", "dissimilarities", *(f"n = {cases} ({count})" for cases, count in plan.items())],
        (
            [kind, way, *(found(fault, way, n, variant, count) for n, count in plan.items())]
            for way in distortions
            for kind, fault in faults.items()
        ),
    )


def main(samples: int, names: list[str]) -> None:
    plan = {cases: max(round(samples * share), len(DISTORTIONS)) for cases, share in SIZES.items()}
    for name in names:
        print(f"\n{name}: clean datasets that lose anything")
        print_clean(VARIANTS[name], plan)
        print(f"\n{name}: the same for normal points with one more dimension than the map")
        print_axis_short(VARIANTS[name], plan)
        print(f"\n{name}: share of the bad ones found (good ones dropped, per dataset)")
        print_spoiled(VARIANTS[name], {cases: count // 2 for cases, count in plan.items()})


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:] or list(VARIANTS))
