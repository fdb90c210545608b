import numpy as np
import pytest

from engine.clustering.methods.latent_classes import LatentClasses
from engine.core.method import analyse
from tests.support.data import PEERS, dataset, example
from tests.support.mixtures import agreement, class_sample, named
from tests.support.sharding import run_sharded

SLIDES = example("carcinoma").table.to_pydict()


def fit(columns, **params):
    return analyse(LatentClasses(**params), dataset(columns))


@pytest.mark.parametrize("clusters", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["carcinoma", "election"])
def test_the_reference_maxima_are_reached(api, name, clusters):
    expected = PEERS[f"lca-{name}-{clusters}"]["expected"]
    summary = api.run("latent_classes", f"example:{name}", clusters=clusters).summary
    assert summary["log_likelihood"] == pytest.approx(expected["best_known_loglik"], abs=1e-4)
    assert summary["bic"] == pytest.approx(expected["bic"], abs=1e-3)
    assert (summary["parameters"], summary["rows_used"]) == (expected["parameters"], expected["n"])
    proportions = sorted(summary["proportions"], reverse=True)
    assert proportions == pytest.approx(np.ravel(expected["proportions"]), abs=1e-3)


def test_bic_and_the_bootstrap_agree_on_three_kinds_of_slide(api):
    job = api.run("latent_classes", "example:carcinoma", replicates=39, starts=10)
    assert job.summary["clusters"] == job.table("candidates")[0]["clusters"] == 3
    assert job.summary["p_value"] > 0.05
    assert set(job.result["charts"]) == {"bic", "profiles", "null_distribution"}
    two = api.run("latent_classes", "example:carcinoma", clusters=2, replicates=39).summary
    two_classes, three = (PEERS[f"lca-carcinoma-{k}"]["expected"]["loglik"] for k in (2, 3))
    assert two["statistic"] == pytest.approx(2 * (three - two_classes), abs=1e-3)
    assert two["p_value"] == 1 / 40


def test_words_unequal_levels_and_no_complete_row(api):
    rng = np.random.default_rng(0)
    codes, _ = class_sample(rng, 400, 6, 4, 2)
    columns = {
        name: cells.tolist() for name, cells in named(np.minimum(codes, [1, 2, 3] * 2)).items()
    }
    columns["x0"] = [["tak", "żaden"][code] for code in columns["x0"]]
    for row in range(400):
        columns[f"x{row % 6}"][row] = None
    job = api.run("latent_classes", columns, clusters=2)
    assert job.summary["rows_used"] == job.summary["incomplete_rows"] == 400
    assert job.summary["parameters"] == 1 + 2 * 12

    joint = np.tile(job.summary["proportions"], (400, 1))
    for cell in job.table("profiles"):
        chose = [str(answer) == cell["level"] for answer in columns[cell["column"]]]
        joint[chose, cell["cluster"] - 1] *= cell["probability"]
    assert job.summary["log_likelihood"] == pytest.approx(np.log(joint.sum(axis=1)).sum())
    posteriors, assignments = joint / joint.sum(axis=1, keepdims=True), job.table("assignments")
    assert [row["probability_2"] for row in assignments] == pytest.approx(
        posteriors[:, 1], abs=1e-5
    )
    entropy = 1 + (posteriors * np.log(posteriors)).sum() / (400 * np.log(2))
    assert job.summary["entropy"] == pytest.approx(entropy, abs=1e-5)

    assert job.predict(columns) == assignments
    assert job.predict({name: cells[:1] for name, cells in columns.items()}) == assignments[:1]
    problem = job.submit_prediction(columns | {"x0": ["może"] * 400}).json()
    assert problem["code"] == "unseen_category"
    assert "może" in problem["detail"]


def test_a_thousand_items_do_not_underflow():
    codes, labels = class_sample(np.random.default_rng(1), 200, 1000, 3, 3)
    result = fit(named(codes), clusters=[2, 3, 4], starts=3)
    assert agreement(labels, result.tables["assignments"]["cluster"]) == 1
    assert result.summary.clusters == 3


def test_a_table_of_counts_gives_the_fit_of_its_rows():
    patterns, counts = np.unique(np.transpose([*SLIDES.values()]), axis=0, return_counts=True)
    table = named(np.r_[patterns, patterns[:1] + 5]) | {"n": np.r_[counts, 0]}
    params = {"weights": "n", "clusters": 3, "starts": 10}
    summary = fit(table, weight_kind="frequency", replicates=19, **params).summary
    assert summary.bic == pytest.approx(PEERS["lca-carcinoma-3"]["expected"]["bic"])
    assert summary.rows_dropped == 1
    assert summary.p_value > 0.05
    sampled = fit(table | {"n": table["n"] / 7}, **params).summary
    assert sampled.proportions == pytest.approx(summary.proportions, abs=1e-4)


def test_unsuitable_columns_are_named(api):
    extra = {"id": np.arange(118), "same": ["a"] * 118, "age": np.linspace(20.5, 70, 118)}
    data = api.upload(SLIDES | extra)
    job = api.run("latent_classes", data, clusters=2)
    assert job.job["params"]["columns"] == list(SLIDES)
    assert "'same', 'age'" in job.result["warnings"][0]["detail"]
    for name, code in [("id", "identifier_column"), ("age", "not_categorical")]:
        problem = api.refusal("latent_classes", data, columns=["A", name])
        assert (problem["code"], problem["errors"][0]["column"]) == (code, name)


def test_too_many_classes_for_the_items_are_marked():
    result = fit({name: SLIDES[name] for name in "AB"}, clusters=[2, 5], starts=3)
    assert result.tables["candidates"]["status"].to_pylist() == ["fitted", "too_few_rows"]
    assert "not_identified" in [notice.code for notice in result.warnings]


def test_starts_and_replicates_shard_exactly():
    data = example("carcinoma")
    method = LatentClasses(clusters=[2, 3], starts=4, replicates=9).resolved(data.profile)
    answers = method.check(data)
    report, rounds = run_sharded(lambda runner: method.run(answers, 0, runner))
    assert rounds > 4
    assert report.summary() == analyse(method, data).summary
