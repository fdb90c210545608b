"""`python -m benchmarks.studies.components`: the memory of MCA, and the level of `association`."""

import io
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from benchmarks.harness import peak_memory, print_table
from engine.components.shuffling import associate
from tests.support.servers import serve

SAMPLES, ROWS = 400, 60


def peak_megabytes(rows: int, questions: int) -> float:
    """The most that any worker holds during whole jobs, tables and charts included. Linux only."""
    rng = np.random.default_rng(0)
    columns = {f"q{at}": rng.integers(1, 6, rows) for at in range(questions)}
    pyarrow.parquet.write_table(pa.table(columns), sink := io.BytesIO())
    with TemporaryDirectory() as directory, serve(f"{directory}/data") as api:
        dataset = api.upload(sink.getvalue())
        for _ in range(3):  # allocators keep some of what an earlier job used
            api.run("mca", dataset)
        return max(peak_memory(each.pid) for each in api.process.descendants()) / 1e6


def rejections(measure: str, weighting: str) -> float:
    """At 5%, for 3 by 2 columns that are unrelated in the population."""
    rng, rejected = np.random.default_rng(1), 0
    for seed in range(SAMPLES):
        first, second = rng.normal(size=(20 * ROWS, 3)), rng.normal(size=(20 * ROWS, 2))
        chances = {
            "none": np.ones(len(first)),
            "unrelated": rng.lognormal(0, 0.7, len(first)),
            "related": np.exp(np.tanh(first[:, 0] * second[:, 0])),
        }[weighting]
        rows = rng.choice(len(first), ROWS, replace=False, p=chances / chances.sum())
        first, second, weights = first[rows], second[rows], 1 / chances[rows]
        if measure == "chi_square":
            first, second = np.digitize(first, [-0.5, 0.5]), np.digitize(second, [0])
        counts = weights * weights.sum() / (weights @ weights)
        found = associate(first, second, counts, measure, 39, seed, frequencies=False)
        rejected += found.p_values.min() <= 0.05
    return rejected / SAMPLES


if __name__ == "__main__":
    print(f"MCA of 1,000,000 x 20: {peak_megabytes(1_000_000, 20):.0f} MB\n")
    weightings = ["none", "unrelated", "related"]
    print_table(
        ["measure", *weightings],
        (
            [measure, *(f"{rejections(measure, each):.3f}" for each in weightings)]
            for measure in ("rv", "pearson", "kendall", "chi_square")
        ),
    )
