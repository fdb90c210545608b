from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from engine.core.method import analyse
from engine.ranking.methods.randomized_response import RandomizedResponse
from engine.ranking.surveys.design import Survey
from tests.support.data import PAPERS, dataset

PAPER = PAPERS["singh_mathur"]
DESIGNS = [("mangat", 0.7), ("mangat", 1), ("warner", 0.8), ("warner", 0.3)]


def summary_of(**params):
    method = RandomizedResponse(**params)
    return method.run(method.check(dataset({})), 0, None).summary()


def test_every_cell_of_the_efficiency_tables(api):
    found = {}
    for p, n, h in product((0.6, 0.7, 0.8, 0.9), (5, 10, 20, 50), (6, 16)):
        job = api.run(
            "randomized_response", None, p=p, n=n, yes=2, h=h, proportions=[0.05, 0.1, 0.2]
        )
        names = {"shrunken_first": 1, "shrunken_second": "n/(n-1)", "shrunken": h}
        for row in job.table("efficiency"):
            cell = (row["proportion"], p, names[row["estimator"]], n)
            found["table4_1", *cell] = row["efficiency"]
            found["table4_2", *cell] = row["efficiency_vs_warner"]
        for row in job.table("planning") if h == 6 else []:
            found["table3_1", row["proportion"], p, n] = row["lowest_multiplier"]
            for m in (25, 50, 75):
                found["table3_2", row["proportion"], m / 100, p, n] = row[f"efficiency_at_{m}"]
    for name, case in PAPER.items():
        for *cell, value in case["value"] if name.startswith("table") else []:
            assert found.pop((name[:8], *cell)) == pytest.approx(value, abs=case["tolerance"])
    assert not found


def test_the_papers_formulas(api):
    job = api.run("randomized_response", None, p=0.7, n=20, yes=8, proportions=[0.1])
    (row,) = job.table("planning")
    assert {
        "alpha": row["chance_of_yes"],
        "variance_1_3": row["variance"],
        "mse_2_2_at_M_0.5": 100 * row["variance"] / row["efficiency_at_50"],
        "M_opt_2_3": row["best_multiplier"],
        "min_mse_2_4": row["least_mse"],
        "gain_2_5": row["variance"] - row["least_mse"],
    } == pytest.approx(PAPER["formulas"]["value"], abs=1e-6)
    estimate, variance = 1 / 7, 0.24 / 20 / 0.49
    assert job.summary["estimate"] == pytest.approx(estimate)
    for name, h in {"shrunken_first": 1, "shrunken_second": 20 / 19, "shrunken": 6}.items():
        assert job.summary[name] == pytest.approx(estimate**3 / (estimate**2 + h * variance))


@pytest.mark.parametrize(("design", "p"), DESIGNS)
def test_estimates_are_proportions_and_the_interval_covers(design, p):
    n, truths = 25, np.linspace(0, 1, 501)
    summaries = [summary_of(design=design, p=p, n=n, yes=yes) for yes in range(n + 1)]
    for each in summaries:
        assert 0 <= each.lower <= each.estimate <= each.upper <= 1
        assert 0 <= each.shrunken <= each.shrunken_second <= each.shrunken_first <= 1
    others = (1 - truths) * (1 - p)
    chances = others + (truths if design == "mangat" else truths * p)
    covered = [(each.lower <= truths) & (truths <= each.upper) for each in summaries]
    coverage = (binom.pmf(np.arange(n + 1)[:, None], n, chances.clip(0, 1)) * covered).sum(axis=0)
    assert 0.95 <= coverage.min() < 0.97


def test_large_samples_sum_only_the_counts_that_matter():
    survey, h = Survey.of("mangat", 0.7, 100_000), np.array([0, 6.0])
    counts = np.arange(survey.n + 1)
    squares = (survey.shrunken(counts / survey.n, h[:, None]) - 0.004) ** 2
    expected = squares @ binom.pmf(counts, survey.n, 0.3028)
    assert survey.errors(0.004, h).unclipped == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("yes", "n", "warnings"),
    [
        (110, 200, ["shrinking_harms"]),
        (62, 200, ["shrinking_may_harm"]),
        (48, 200, ["estimate_at_limit"]),
        (20, 200, ["answers_contradict_design"]),
    ],
)
def test_it_says_when_shrinking_harms_or_the_answers_do_not_fit(yes, n, warnings):
    result = analyse(RandomizedResponse(p=0.7, yes=yes, n=n), dataset({}))
    assert [notice.code for notice in result.warnings] == warnings
    rows = result.tables["efficiency"].to_pylist()[2::3]
    nearest = min(rows, key=lambda row: abs(row["proportion"] - result.summary.estimate))
    assert (nearest["clipped_efficiency"] < 100) == (result.summary.shrinking == "harms")


def test_the_sample_size_just_gives_the_margin():
    needed = summary_of(p=0.7, yes=100, n=200, margin=0.03).sample_size
    even = needed + needed % 2
    widths = [np.ptp(binomtest(n // 2, n).proportion_ci()) / 0.7 for n in (even, even - 2)]
    assert widths[0] <= 0.06 < widths[1]


def test_answers_in_a_column(api):
    counted = api.run("randomized_response", None, p=0.8, yes=3, n=5).summary | {"rows_dropped": 1}
    for yes, no, more in [
        (1, 0, {}),
        ("Yes", "no", {}),
        (True, False, {}),
        (1, 2, {"yes_answer": 1}),
    ]:
        answers = {"id": list("abcdef"), "said": [yes, no, yes, None, yes, no]}
        assert api.run("randomized_response", answers, p=0.8, **more).summary == counted
    assert api.refusal("randomized_response", {"x": [1, 2]}, p=0.8)["code"] == "not_yes_or_no"


@pytest.mark.parametrize(
    "params",
    [{"design": "warner", "p": 0.5}, {"p": 0}, {"yes": 11}, {"n": None}, {"column": "x"}],
)
def test_refusals(api, params):
    problem = api.refusal("randomized_response", None, **{"p": 0.7, "yes": 3, "n": 10, **params})
    assert f"'{list(params)[-1]}'" in str(problem)


def test_answers_that_contradict_the_design_get_no_confident_headline():
    found = analyse(RandomizedResponse(p=0.7, yes=10, n=200), dataset({}))
    assert "no proportion makes likely" in found.headline
