"""`python -m benchmarks.studies.axis_order`: false structures, power, and the local search."""

import numpy as np

from benchmarks.harness import print_table
from engine.core.simulation import stream
from engine.search.axes.arrangement import arrange_axes
from engine.search.axes.paths import best_paths
from engine.search.axes.valleys import critical_valley, deepest_valley, extremes, knot_ranks
from tests.support.axes import SHAPES, planted, unimodal

SAMPLES = 200
ROWS = (30, 100, 300, 1000, 10_000)


def flat_level(rows: int) -> str:
    rng = stream(1, rows)
    knots = knot_ranks(rows), extremes(rows)
    valleys = [deepest_valley(np.sort(rng.random(rows)), *knots)[0] for _ in range(20_000)]
    return f"{np.mean(np.array(valleys) > critical_valley(rows, 1)):.3f}"


def false_alarms(shape: str, rows: int) -> str:
    """The share of tables with any structure or lone column, over four correlations."""
    rng = stream(2, rows)
    tables = (unimodal(rng, shape, rows, 8, r) for r in (0, 0.5, 0.9, 0.99) * (SAMPLES // 4))
    return f"{np.mean([len(arrange_axes(list(table)).noise) < 8 for table in tables]):.3f}"


def recovery(distance: float, rows: int) -> str:
    rng, right = stream(3, rows), 0
    for _ in range(SAMPLES):
        table, _ = planted(rng, rows, distance=distance)
        names, found = list(table), arrange_axes(list(table.values()))
        letters = ["".join(names[j][0] for j in each.columns) for each in found.structures]
        right += letters == ["aaaa", "bbb"] and len(found.noise) == 4
    return f"{right / SAMPLES:.2f}"


def optima_reached(budget: int) -> str:
    tables = (planted(stream(4, i), 300, (18,), 0, distance=3)[0] for i in range(50))
    problems = [arrange_axes(list(table.values())).weights for table in tables]
    pairs = zip(best_paths(problems, budget, largest_exact=0), best_paths(problems), strict=True)
    return f"{np.mean([searched.score == proved.score for searched, proved in pairs]):.2f}"


if __name__ == "__main__":
    sizes = [f"n = {rows:,}" for rows in ROWS]
    print_table(["level", *sizes], [["one flat column", *map(flat_level, ROWS)]])
    print_table(["shape", *sizes], ([s, *(false_alarms(s, n) for n in ROWS)] for s in SHAPES))
    distances = (2, 2.5, 3, 4, 6)
    print_table(["distance", *sizes], ([d, *(recovery(d, n) for n in ROWS)] for d in distances))
    print_table(["budget", "optimal"], ([b, optima_reached(b)] for b in (1, 10, 100)))
