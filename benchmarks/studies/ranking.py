"""`python -m benchmarks.studies.ranking`: proofs, the squared rules' search, and coverage."""

import numpy as np
from scipy.stats import binom

from benchmarks.harness import print_table
from engine.core.simulation import stream
from engine.ranking.consensus.results import pairs_of
from engine.ranking.consensus.rules import aggregate_ranks
from engine.ranking.consensus.squares import squared_order
from engine.ranking.consensus.tally import tally
from engine.ranking.surveys.design import Survey
from engine.ranking.surveys.intervals import exact_interval
from tests.support.rankings import disagreements, noisy_ranks

PANELS = [(60, 0.1, 50), (60, 0.3, 50), (60, 1, 20), (200, 0.1, 5), (300, 0.3, 3), (1000, 0.3, 1)]


def proofs(items: int, noise: float, panels: int) -> list[object]:
    gaps = []
    for panel in range(panels):
        ranks = noisy_ranks(stream(1, items, panel), items, 15, noise)
        found, _ = aggregate_ranks(ranks)
        gap = (found.bound - found.criterion) * pairs_of(items) / 2
        gaps.append(gap / disagreements(ranks, found.order))
    return [items, noise, f"{gaps.count(0)} of {panels}", f"{max(gaps):.2%}"]


def optima_reached(signs: bool, starts: int) -> str:
    reached = 0
    for panel in range(100):
        ranks = noisy_ranks(stream(2, panel), 9, 15, noise=9)
        problem = (tally(ranks).leads, ranks if signs else None)
        searched = squared_order(*problem, starts=starts, largest_exact=0)
        reached += bool(np.isclose(searched.criterion, squared_order(*problem).criterion, 1e-12, 0))
    return f"{reached} of 100"


def least_coverage(n: int) -> list[object]:
    """Exactly, over true proportions from 0.001 to 0.999, for ours and the normal interval."""
    survey, counts = Survey.of("mangat", 0.7, n), np.arange(n + 1)
    truths = np.arange(1, 1000)[:, None] / 1000
    chances = binom.pmf(counts, n, survey.chance_of_yes(truths))
    exact = np.transpose([exact_interval(survey, yes, 0.95) for yes in range(n + 1)])
    reach = 1.96 * np.sqrt(survey.variance(counts / n))
    normal = survey.unbiased(counts / n) + np.outer([-1, 1], reach)
    covered = ((low <= truths) & (truths <= high) for low, high in (exact, normal))
    return [n, *(f"{(chances * each).sum(axis=1).min():.3f}" for each in covered)]


if __name__ == "__main__":
    print_table(["items", "noise", "proved", "widest gap"], (proofs(*each) for each in PANELS))
    rows = ([n, optima_reached(False, n), optima_reached(True, n)] for n in (1, 10, 100))
    print_table(["starts", "Spearman", "Kendall"], rows)
    print_table(["answers", "exact", "normal"], map(least_coverage, (20, 100, 1000)))
