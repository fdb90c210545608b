"""`python -m benchmarks.studies.estimates [seed] [method ...]`: cost estimates over CPU time.

Each method runs on shapes and parameters away from its example. A seed above 0 also stretches
every shape at random, which gives cases that no estimate was fitted to.
"""

import sys
import time
from collections import ChainMap
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.harness import print_table
from engine.catalog import methods
from engine.core.dataset import Dataset
from engine.core.method import analyse
from engine.core.simulation import stream
from service.jobs.limits import measured_slowness
from tests.support.data import example_job

Params = dict[str, Any]


class Shape(NamedTuple):
    kind: str  # numbers, answers, counts or square
    rows: int
    columns: int
    groups: int = 3  # that the rows come from, in the column `group` of numbers; 0 for noise
    levels: int = 4  # of an answer

    def __str__(self) -> str:
        levels = f" of {self.levels} levels" * (self.kind == "answers")
        return f"{self.rows:,} x {self.columns:,} {self.kind}{levels}, {self.groups} groups"

    def stretched(self, rng: np.random.Generator) -> Shape:
        rows, columns = np.rint(np.array(self[1:3]) * rng.uniform(0.7, 1.4, 2)).astype(int).tolist()
        columns = rows if self.kind == "square" else max(columns, min(self.columns, 4))
        return self._replace(rows=rows, columns=columns)

    def draw(self, rng: np.random.Generator) -> Dataset:
        """Overlapping groups that differ in their means, spreads and correlations."""
        kind, rows, width, groups, levels = self
        strength, groups = min(groups, 1), max(groups, 1)
        group, names = rng.permutation(rows) % groups, [f"x{j}" for j in range(width)]
        means, loadings = rng.normal(size=(2, groups, width))[:, group]
        noise = rng.normal(size=(rows, width)) * rng.uniform(0.6, 1.4, (groups, width))[group]
        values = strength * (1.5 * means + 0.7 * loadings * rng.normal(size=(rows, 1))) + noise
        others = {}
        if kind == "numbers":
            values, others = values + 20, {"group": np.char.add("g", group.astype(str))}
        elif kind == "answers":
            ranks = values.argsort(axis=0).argsort(axis=0)
            values = np.char.add("a", (ranks * levels // rows).astype(str))
        else:
            values = 1 + rng.poisson(10 * np.exp(values / 3))
            others = {"label": np.char.add("x", np.arange(rows).astype(str))}
        return Dataset.of(pa.table(others | dict(zip(names, values.T, strict=True))))


def shapes(kind: str, *sizes: tuple[int, ...]) -> list[Shape]:
    return [Shape(kind, *each) for each in sizes]


def numbers(*sizes: tuple[int, ...]) -> list[Shape]:
    return shapes("numbers", *sizes)


def answers(*sizes: tuple[int, ...]) -> list[Shape]:
    return shapes("answers", *sizes)


def each(name: str, *values: Any, **fixed: Any) -> list[Params]:
    return [{name: value, **fixed} for value in values]


def named(shape: Shape, params: Params) -> Params:
    """With each slice replaced by those columns' names."""
    names = [f"x{j}" for j in range(shape.columns)]

    def spelled(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(spelled, value))
        return names[value] if isinstance(value, slice) else value

    return {key: spelled(value) for key, value in params.items()}


ODD, EVEN = slice(1, None, 2), slice(0, None, 2)
SETS: Params = {"first": ODD, "second": EVEN, "replicates": 99}
TWO: Params = {"first": ["x0"], "second": ["x1"], "replicates": 99}
GROUP: Params = {"group": "group"}
MANY, ROWS = each("clusters", 3, 20, starts=5), {"input": "observations", "budget": 2000}
LARGE = numbers((30, 4), (200_000, 5), (5000, 200), (100, 1000))
CLOUDS = numbers((40, 3), (50_000, 3), (1000, 30), (3000, 5, 0))
GROUPS = numbers((60, 4), (100_000, 5), (2000, 30, 4), (5000, 6, 100))
LINES, BALLOTS = numbers((50, 1), (3000, 1), (100_000, 1)), numbers((5, 4), (50_000, 8), (50, 100))
ITEMS = answers((40, 4), (50_000, 8), (1000, 60), (3000, 3, 3, 200), (2000, 10, 0))
PAIRS = answers((30, 2), (500_000, 2), (2000, 2, 3, 100), (100_000, 2, 3, 30))
TABLES = shapes("counts", (12, 8), (3000, 10), (20, 1000), (300, 300, 8))
DENSE = numbers((50, 2), (100_000, 2), (40_000, 10), (2000, 50))
NEAR = numbers((40, 3), (50_000, 3), (5000, 12), (2000, 100))
SERIES = numbers((40, 4), (100_000, 4), (3000, 50))
MAPS, SMALL = numbers((15, 3), (60, 4, 0), (400, 3)), numbers((200, 1), (5000, 2), (500, 10))
HALVES = numbers((50, 1, 2), (1500, 1, 2), (500_000, 1, 2))
MODELS = numbers((40, 6), (100_000, 10), (500, 40), (100, 300, 0))
INDICES = each("index", "trace", "ratio_sum", "sum_ratio", "class_subspaces", starts=2)
FITS = each("models", ["VVI"], ["VVV"], ["VVE"], starts=5)
PHIS = each("phi", "norm", "absolute", center=True, starts=3) + each("phi", "entropy", starts=3)

# A method, and lists of shapes and of parameters, which it takes in every combination.
CASES: list[tuple[Any, ...]] = [
    ("central_partition", ITEMS, each("starts", 1)),
    ("central_partition", ITEMS, each("clusters", 3, 12, criterion="chi_square", starts=2)),
    ("central_partition", CLOUDS, each("criterion", "scalar_product", starts=2)),
    ("central_partition", numbers((300_000, 4, 0)), each("criterion", "scalar_product", starts=2)),
    ("compare_partitions", PAIRS, each("replicates", 0, 9999, first="x0", second="x1")),
    ("density_clustering", DENSE, each("algorithm", "modes", "dbscan", "birch")),
    ("describe_clusters", LARGE + numbers((20_000, 50, 1000)), [GROUP]),
    ("describe_clusters", ITEMS, each("group", "x0")),
    ("gaussian_mixture", numbers((60, 2), (500, 4)), each("starts", 5)),
    ("gaussian_mixture", CLOUDS, FITS, each("clusters", 4)),
    ("gaussian_mixture", numbers((3000, 4, 20)), FITS, each("clusters", 20)),
    ("kmeans", CLOUDS + LINES[2:], MANY + each("fuzziness", 1.5, clusters=4, starts=5)),
    ("kmeans", CLOUDS, each("fuzziness", 1.2, 2, clusters=15, starts=3)),
    ("latent_classes", ITEMS, each("clusters", 3, 10, starts=5)),
    ("latent_classes", answers((500, 6)), each("replicates", 19, clusters=2)),
    ("latent_classes", answers((20_000, 12, 0, 3)), each("clusters", 6, starts=3)),
    ("optimal_discretization", HALVES, each("classes", 3, 50, column="x0", **GROUP)),
    ("optimal_scaling_clustering", ITEMS + CLOUDS[2:3], MANY),
    ("optimal_scaling_clustering", numbers((4000, 60, 0)), each("clusters", 5, starts=2)),
    ("principal_points", LINES + CLOUDS[1:], each("points", 2, 20, starts=5)),
    ("projection_clustering", CLOUDS, INDICES, each("clusters", 4)),
    ("projection_clustering", numbers((2000, 5, 20)), INDICES, each("clusters", 20)),
    ("support_plane_clustering", CLOUDS, PHIS, each("clusters", 4, 20)),
    ("trimmed_clustering", CLOUDS[1:], each("clusters", 1, 3, 20, starts=10)),
    ("trimmed_clustering", CLOUDS[:1], each("clusters", 1, 3)),
    ("ward_clustering", numbers((30, 3), (10_000, 3), (2000, 200)), each("clusters", 3)),
    ("ward_clustering", LARGE[1:], each("consolidate", False, True, leaves=2000)),
    ("association", CLOUDS, each("measure", "rv", "spearman", "kendall", **SETS)),
    ("association", NEAR[:3], each("measure", "rv", "pearson", weights="x2", **TWO)),
    ("association", ITEMS, each("measure", "chi_square", **SETS)),
    ("contiguity_analysis", NEAR, [*each("neighbors", 5, 20), GROUP]),
    ("contiguity_analysis", numbers((300, 3), (10_000, 3), (5000, 8)), each("threshold", 1.0)),
    ("famd", LARGE + ITEMS, [{}]),
    ("functional_components", LARGE + ITEMS[:3], [{}]),
    ("generalized_cca", LARGE[:3], each("criterion", "carroll", "horst", blocks=[ODD, EVEN])),
    ("mca", ITEMS, each("dimensions", 2, 50)),
    ("pca", LARGE, each("dimensions", 5, 100), each("ranks", False, True)),
    ("redundancy_analysis", LARGE[:3], each("predictors", ODD)),
    ("autocorrelation_factors", SERIES, each("lags", 1, [1, 2, 3, 4, 5])),
    ("autocorrelation_factors", SERIES, each("lags", 1, 4, coordinates=slice(2))),
    ("common_components", GROUPS, each("estimator", "likelihood", "least_squares", **GROUP)),
    ("common_components", numbers((300, 6), (2000, 16)), each("common", 2, replicates=19, **GROUP)),
    ("compare_subspaces", GROUPS, each("dimensions", 1, 2, **GROUP)),
    ("discriminant_analysis", GROUPS, each("covariance", "auto", "equal", "separate", **GROUP)),
    ("discriminant_analysis", numbers((190, 15), (3000, 80)), [GROUP]),
    ("discriminant_analysis", numbers((5000, 500)), each("covariance", "equal", **GROUP)),
    ("group_components", GROUPS + LARGE[2:3], each("kind", "canonical", "pls", **GROUP)),
    ("simultaneous_components", GROUPS, each("dimensions", 1, 3, **GROUP)),
    ("simultaneous_components", LARGE[:3], each("constraint", "structure", "pattern", **GROUP)),
    ("excess_mass_test", LINES[:2] + numbers((20_000, 1)), each("modes", 1, 8, replicates=49)),
    ("mixture_test", SMALL, each("null_clusters", 1, 3, replicates=9)),
    ("mixture_test", LINES, each("null", "gaussian_process")),
    ("silverman_test", LINES, [*each("variant", "robust", "silverman"), {"modes": 5}]),
    ("composite_index", LARGE, [*each("formula", "min_max", "weber"), {"max_correlation": 0.9}]),
    ("normalize", LARGE, each("formula", "standard_score", "rank", "weber")),
    ("randomized_response", LINES[:1], each("n", 20, 10**5, 10**8, yes=10, p=0.7)),
    ("rank_aggregation", BALLOTS, each("rule", "borda", "squared_spearman", "squared_kendall")),
    ("rank_aggregation", BALLOTS + numbers((15, 70, 0)), each("rule", "kemeny")),
    ("shapley_shares", numbers((20, 1), (500_000, 1), (50_000, 1, 5000)), [{}, GROUP]),
    ("axis_order", numbers((30, 4), (200_000, 5), (500, 18), (1000, 200)), [{}]),
    ("model_search", MODELS, each("response", "x0")),
    ("model_search", numbers((500, 7)), each("fit", "additive", "mars", response="x0")),
    ("model_search", numbers((500, 20)), each("strategy", "gray_code", "factorial", response="x0")),
    ("model_search", MODELS[:2], each("permutations", 19, response="x0")),
    ("robust_mds", MAPS, [ROWS], [*each("exclude", "auto", 0, 2), {"unit": "pairs"}]),
    ("robust_mds", MAPS, each("scaling", "ordinal", input="observations")),
    ("box_clustering", TABLES, each("boxes", 3, 50)),
    ("correspondence_analysis", TABLES, each("replicates", 0, 19)),
    ("table_clustering", TABLES, each("algorithm", "ward", "kmeans", "divisive")),
    ("transition_analysis", shapes("square", (6, 6), (60, 60), (600, 600)), [{}]),
    ("two_way_clustering", TABLES, each("row_clusters", 2, 6, column_clusters=4, starts=10)),
    ("two_way_clustering", TABLES, each("criterion", "mutual_information", starts=10)),
    ("two_way_clustering", shapes("counts", (10_000, 300)), each("row_clusters", 2, 12, starts=2)),
]


def cases(name: str, seed: int) -> Iterator[tuple[Shape, Params]]:
    rng = stream(seed)
    for method, *choices in CASES:
        for shape, *parts in product(*choices) if method == name else ():
            yield shape.stretched(rng) if seed else shape, dict(ChainMap(*parts))


def measure(name: str, shape: Shape, params: Params, seed: int) -> tuple[float, float]:
    """The estimate, and the least CPU time of a few runs."""
    method, data = methods()[name](**named(shape, params)), shape.draw(stream(seed, *shape[1:]))
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.8:  # the first may also have to import
        start = time.process_time()
        analyse(method, data, seed)
        times.append(time.process_time() - start)
    stated = method.resolved(data.profile).cost(data.profile).seconds
    return stated * measured_slowness(), min(times)


def rows_of(name: str, seed: int, ratios: list[float]) -> Iterator[list[object]]:
    analyse(*example_job(methods()[name]))  # imports and compiles
    for shape, params in cases(name, seed):
        estimate, seconds = measure(name, shape, params, seed)
        ratios.append(estimate / seconds)
        yield [f"`{name}`", shape, params, f"{seconds:.2g}", f"{ratios[-1]:.2f}"]


def spread(ratios: list[float]) -> list[str]:
    within = sum(1 / 3 <= ratio <= 3 for ratio in ratios)
    return [f"{within} of {len(ratios)}", *(f"{x:.2f}" for x in np.quantile(ratios, [0, 0.5, 1]))]


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    found: dict[str, list[float]] = {name: [] for name in sys.argv[2:] or methods()}
    print_table(
        ["method", "data", "parameters", "CPU, s", "estimate over CPU"],
        (row for name, ratios in found.items() for row in rows_of(name, seed, ratios)),
    )
    print_table(
        ["method", "within 3x", "lowest", "median", "highest"],
        ([f"`{name}`", *spread(ratios)] for name, ratios in found.items()),
    )
