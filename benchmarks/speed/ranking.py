"""Kemeny's order beside corankco, the Weber median beside vegan, and the rest beside NumPy."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations

import numpy as np
from corankco import Dataset as Ballots
from corankco import ScoringScheme
from corankco.algorithms import BioConsert
from corankco.algorithms.exact.exactalgorithmpulp import ExactAlgorithmPulp
from scipy.stats import binom, rankdata

from benchmarks.harness import Comparison, run_r, timed
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.method import Method
from engine.core.report import Report
from engine.core.runner import INLINE
from engine.ranking.consensus.results import spearman_unit
from engine.ranking.consensus.rules import aggregate_ranks
from engine.ranking.indices.weber import weber_median
from engine.ranking.methods.composite_index import CompositeIndex
from engine.ranking.methods.normalize import Normalize
from engine.ranking.shares.airport import airport_shares
from engine.ranking.surveys.design import Survey
from tests.support.api import Api
from tests.support.data import dataset
from tests.support.rankings import as_columns, disagreements, noisy_ranks

# A tie in the consensus costs as much as a disagreement, so corankco's optimum is Kemeny's.
KEMENY = ScoringScheme([[0, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 0]])


def kemeny(api: Api) -> Iterator[Comparison]:
    exact, search = ExactAlgorithmPulp(), BioConsert()
    shapes = [(30, 0.3, exact), (30, 9, exact), (60, 0.3, exact), (300, 0.1, search)]
    for seed, (items, noise, peer) in enumerate(shapes, start=100):
        ranks = noisy_ranks(np.random.default_rng(seed), items, 15, noise)
        ballots = Ballots.from_raw_list([[{i} for i in o] for o in ranks.argsort(0).T.tolist()])
        solve = partial(peer.compute_consensus_rankings, ballots, KEMENY, True)
        peer_seconds, theirs = timed(solve, repeats=1 if peer is exact else 2)
        compared = partial(
            Comparison, peer=f"corankco, {type(peer).__name__}", peer_seconds=peer_seconds, target=2
        )
        work = f"Kemeny, {items} items, 15 judges, noise {noise}"
        seconds, (found, _) = timed(partial(aggregate_ranks, ranks))
        agrees = disagreements(ranks, found.order) <= theirs.kemeny_score
        agrees = agrees and (found.exact or peer is search)
        yield compared(work=f"{work} (engine)", seconds=seconds, agrees=agrees)
        if peer is exact:
            seconds, job = timed(
                partial(api.run, "rank_aggregation", api.upload(as_columns(ranks)))
            )
            agrees = job.summary["disagreements"] == theirs.kemeny_score
            yield compared(work=work, seconds=seconds, agrees=agrees)


def best_of_all_orders(ranks: Matrix) -> float:
    size = len(ranks)
    orders = 2.0 * np.array(list(permutations(range(size)))) - (size - 1)
    return float(((orders @ (2 * ranks - size - 1) / spearman_unit(size)) ** 2).sum(axis=1).max())


def plain_index(values: Matrix) -> IntVector:
    """Młodak's, with the median by Weiszfeld's iteration."""
    median, before = np.median(values, axis=0), values.mean(axis=0)
    while not np.allclose(median, before, rtol=1e-13, atol=0):
        pulls = 1 / np.linalg.norm(values - median, axis=1)
        median, before = pulls @ values / pulls.sum(), median
    weights = values.std(axis=0) / values.mean(axis=0)
    standard = (values - median) / np.median(np.abs(values - median), axis=0)
    return rankdata(-standard @ weights, "min")


def plain_owen(values: Vector, unions: IntVector) -> Vector:
    """Młodak's (5), a union at a time."""
    order, shares = np.argsort(values), np.empty(len(values))
    members = unions[order] == np.unique(unions)[:, None]
    remaining = members[:, ::-1].cumsum(axis=1)[:, ::-1]
    steps = np.diff(values[order], prepend=0) / (remaining > 0).sum(axis=0)
    for inside, left in zip(members, remaining, strict=True):
        shares[order[inside]] = (steps / np.maximum(left, 1)).cumsum()[inside]
    return shares


def plain_error(survey: Survey, proportion: float, h: Vector) -> Vector:
    counts = np.arange(survey.n + 1)
    errors = (survey.shrunken(counts / survey.n, h[:, None]) - proportion) ** 2
    return errors @ binom.pmf(counts, survey.n, survey.chance_of_yes(proportion))


def main_table(method: Method, data: Dataset, name: str) -> dict[str, Vector]:
    method = method.resolved(data.profile)
    report: Report = method.run(method.check(data), 0, INLINE)
    return getattr(report, name)()


def baselines() -> Iterator[Comparison]:
    rng = np.random.default_rng(200)
    values = rng.lognormal(size=(1_000_000, 10))
    data = dataset(as_columns(values.T))
    ranks, unions = noisy_ranks(rng, 9, 15, 9), rng.integers(0, 20, len(values))
    costs, h = values[:, 0].copy(), np.array([1.0, 6])
    survey, grid = Survey.of("mangat", 0.7, 10_000), np.arange(1, 100) / 100
    cases = {
        "squared Spearman, 9 items, exact": (
            lambda: aggregate_ranks(ranks, "squared_spearman")[0].criterion,
            lambda: best_of_all_orders(ranks),
            2,
        ),
        "standard scores, 1,000,000 x 10": (
            lambda: main_table(Normalize(), data, "normalized")["item0"],
            lambda: ((values - values.mean(axis=0)) / values.std(axis=0))[:, 0],
            1,
        ),
        "ranks, 1,000,000 x 10": (
            lambda: main_table(Normalize(formula="rank"), data, "normalized")["item0"],
            lambda: rankdata(values, axis=0)[:, 0],
            1,
        ),
        "Młodak's index, 1,000,000 x 10": (
            lambda: main_table(CompositeIndex(formula="weber"), data, "scores")["rank"],
            lambda: plain_index(values),
            2,
        ),
        "Owen values, 1,000,000 objects, 20 unions": (
            lambda: airport_shares(costs, unions).owen,
            lambda: plain_owen(costs, unions),
            2,
        ),
        "exact errors, 10,000 answers, 99 proportions": (
            lambda: [survey.errors(proportion, h).unclipped for proportion in grid],
            lambda: [plain_error(survey, proportion, h) for proportion in grid],
            2,
        ),
    }
    for work, (ours, plain, target) in cases.items():
        (seconds, found), (peer_seconds, expected) = timed(ours, 2), timed(plain, 2)
        yield Comparison(
            work=f"{work} (engine)",
            seconds=seconds,
            peer="NumPy",
            peer_seconds=peer_seconds,
            target=target,
            agrees=np.allclose(np.asarray(found), expected, rtol=1e-6, atol=0),
        )


def weber() -> Comparison:
    points = np.random.default_rng(201).lognormal(size=(20_000, 8))
    theirs = run_r(
        """library(vegan)
        seconds <- cpu(m <- vegan:::ordimedian(x, rep(1, nrow(x)), choices = 1:ncol(x)))
        list(seconds = seconds, median = as.vector(m))""",
        x=points,
    )
    seconds, median = timed(partial(weber_median, points.T.copy()))
    ours, other = (np.linalg.norm(points - m, axis=1).sum() for m in (median, theirs["median"]))
    return Comparison(
        work="Weber median, 20,000 x 8 (engine)",
        seconds=seconds,
        peer="vegan",
        peer_seconds=theirs["seconds"],
        target=2,
        agrees=ours <= other * (1 + 1e-12),
    )


def measure(api: Api) -> Iterator[Comparison]:
    yield from baselines()
    yield weber()
    yield from kemeny(api)
