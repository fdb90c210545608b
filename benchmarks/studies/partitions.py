"""How often default settings find the best known MCD subset, beside robustbase's covMcd."""

import numpy as np

from benchmarks.harness import print_table, run_r
from engine.clustering.methods.trimmed_clustering import TrimmedClustering
from engine.core.runner import INLINE
from tests.support.data import example

DATASETS = ["stars_cyg", "faithful", "iris", "banknote", "uscrime", "decathlon"]
SEEDS = 20
COV_MCD = """
    sapply(seq_len(seeds), function(seed) {
        set.seed(seed)
        best <- x[robustbase::covMcd(x)$best, ]
        determinant(cov(best) * (1 - 1 / nrow(best)))$modulus
    })
"""


def hit_rates(name: str) -> list[object]:
    data = example(name)
    method = TrimmedClustering().resolved(data.profile)
    inputs = method.check(data)
    ours = np.array(
        [method.run(inputs, seed, INLINE).choice.best.criterion for seed in range(SEEDS)]
    )
    theirs = np.array(run_r(COV_MCD, x=data.numbers(method.columns), seeds=5 * SEEDS))
    best = min(ours.min(), theirs.min())
    rates = [f"{np.mean(each < best + 1e-7):.0%}" for each in (ours, theirs)]
    return [name, f"{len(data)} x {len(method.columns)}", f"{best:.5f}", *rates]


if __name__ == "__main__":
    print_table(["data", "size", "best known", "Partita", "covMcd"], map(hit_rates, DATASETS))
