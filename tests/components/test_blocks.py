"""`generalized_cca`, `redundancy_analysis` and `contiguity_analysis`."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist

from engine.components import contiguity
from engine.components.canonical import canonical_components
from engine.components.graphs import all_apart
from engine.components.variables import Variables
from engine.core.runner import INLINE
from tests.support.data import PEERS
from tests.support.factors import (
    assert_same_axes,
    column,
    columns_of,
    dimensions,
    eigenvalues,
    indicators,
    matches,
    named,
)
from tests.support.sharding import run_sharded

BLOCKS = [["alt", "slo", "flo"], ["pH", "nit", "oxy"], ["Satr", "Baba"]]
IRIS = PEERS["cva-iris"]


def basis(names):
    values = np.array([columns_of("doubs")[name] for name in names], dtype=float).T
    return np.linalg.qr(values - values.mean(axis=0))[0]


def test_one_variable_per_block_gives_pca(api):
    case = PEERS["pca-decathlon-correlation"]
    job = api.run("generalized_cca", "example:decathlon", blocks=[[c] for c in case["columns"]])
    assert eigenvalues(job) == matches(case, "eigenvalues")
    pca = api.run("pca", "example:decathlon", columns=case["columns"])
    assert dimensions(job.table("scores")) == pytest.approx(dimensions(pca.table("scores")))


def test_indicator_blocks_give_mca(api):
    case, answers = PEERS["mca-wg93"], columns_of("wg93")
    blocks = {name: named(indicators(answers[name]), name) for name in case["columns"]}
    data = {name: values for block in blocks.values() for name, values in block.items()}
    job = api.run("generalized_cca", data, blocks={key: list(each) for key, each in blocks.items()})
    assert eigenvalues(job) / 4 == matches(case, "eigenvalues")
    assert column(job, "blocks", "dim1") ** 2 == matches(case, "eta2_axis1")


@pytest.mark.parametrize("criterion", ["carroll", "horst"])
def test_two_blocks_give_canonical_correlations(api, criterion):
    job = api.run("generalized_cca", "example:doubs", blocks=BLOCKS[:2], criterion=criterion)
    expected = np.linalg.svd(basis(BLOCKS[0]).T @ basis(BLOCKS[1]), compute_uv=False)
    assert eigenvalues(job)[:3] - 1 == pytest.approx(expected)
    first, second = dimensions(job.table("block_scores"))[:, :3].reshape(2, 30, 3)
    assert (first * second).mean(axis=0) == pytest.approx(expected)


def test_horst_maximises_the_sum_of_correlations(api):
    job = api.run("generalized_cca", "example:doubs", blocks=BLOCKS, criterion="horst")
    bases = [basis(names) for names in BLOCKS]

    def loss(coefficients):
        z = np.hstack(bases) @ coefficients
        return -sum(np.linalg.norm(each.T @ z) for each in bases) / np.linalg.norm(z)

    best = -min(minimize(loss, start).fun for start in np.random.default_rng(0).normal(size=(3, 8)))
    assert job.summary["criterion"] == pytest.approx(best)
    variates = dimensions(job.table("block_scores"))[:, 0].reshape(3, 30)
    assert np.corrcoef(variates).sum() == pytest.approx(best**2)
    scores = dimensions(job.table("scores"))
    assert np.cov(scores.T, bias=True) == pytest.approx(np.diag(eigenvalues(job)), abs=1e-9)
    assert dimensions(job.predict("example:doubs")) == pytest.approx(scores)


def test_horst_settles_where_many_directions_are_nearly_as_good():
    values = np.random.default_rng(3).normal(size=(1500, 120))
    values -= values.mean(axis=0)
    blocks = np.arange(120).reshape(3, 40)
    found = canonical_components(Variables.of_numbers(values.T), blocks, None, 1, "horst")
    scores = found.components.scores[:, 0]
    fits = [values[:, at] @ np.linalg.lstsq(values[:, at], scores)[0] for at in blocks]
    gradient = sum(fit / np.linalg.norm(fit) for fit in fits)
    assert gradient / np.linalg.norm(gradient) == pytest.approx(
        scores / np.linalg.norm(scores), abs=1e-9
    )


def test_redundancy_gives_the_peers_values(api):
    case = PEERS["rda-doubs"]
    responses, predictors = case["settings"]["response"], case["settings"]["explanatory"]
    job = api.run(
        "redundancy_analysis",
        "example:doubs",
        responses=responses,
        predictors=predictors,
        standardize=False,
    )
    assert eigenvalues(job) == matches(case, "constrained_eigenvalues")
    residual = column(job, "residual_eigenvalues", "eigenvalue")
    assert residual[:5] == matches(case, "residual_eigenvalues_first5")
    assert job.summary["total_inertia"] == matches(case, "total_variance")
    for key in ("r_squared", "adjusted_r_squared", "pseudo_f"):
        assert job.summary[key] == matches(case, key)
    new = {name: columns_of("doubs")[name] for name in predictors}
    assert dimensions(job.predict(new)) == pytest.approx(dimensions(job.table("scores")))


def test_redundancy_on_a_category_is_pca_of_the_group_means(api):
    data = columns_of("iris")
    data["again"] = data["Species"]
    job = api.run("redundancy_analysis", data, predictors=["Species", "again"])
    values = np.array([data[name] for name in IRIS["columns"]]).T
    means = ((values - values.mean(axis=0)) / values.std(axis=0)).reshape(3, 50, 4).mean(axis=1)
    left, singular, _ = np.linalg.svd(np.repeat(means, 50, axis=0), full_matrices=False)
    assert job.summary["df"] == 2
    assert eigenvalues(job) == pytest.approx(singular[:2] ** 2 / 150)
    assert_same_axes(dimensions(job.table("scores")), left * singular)


def test_predictors_that_explain_nothing_give_no_dimension(api):
    job = api.run("redundancy_analysis", {"x": [1, 1, 2, 2], "y": [1, 2, 1, 2]}, predictors=["x"])
    assert (job.summary["r_squared"], job.summary["dimensions"]) == (0, 0)
    assert job.submit_prediction({"x": [1]}).json()["code"] == "not_predictable"


def test_a_graph_of_cliques_gives_discriminant_analysis(api):
    job = api.run("contiguity_analysis", "example:iris", group="Species")
    ratios = column(job, "eigenvalues", "contiguity")
    assert 1 / ratios[:2] - 1 == matches(IRIS, "eigenvalues")
    pairs = np.array([pair for at in (1, 51, 101) for pair in combinations(range(at, at + 50), 2)])
    listed = api.run("contiguity_analysis", "example:iris", edges=api.upload(named(pairs)))
    assert column(listed, "eigenvalues", "contiguity") == pytest.approx(ratios * 150 / 147)
    first = [dimensions(each.table("scores"))[:, :2] for each in (job, listed)]
    assert first[0] == pytest.approx(first[1])


@pytest.mark.parametrize("graph", [{"neighbors": 4}, {"threshold": 1.2}, {"edges": None}])
def test_contiguity_follows_its_definition(api, graph):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(60, 3)) * [1, 50, 1e-3], rng.uniform(1, 3, 60)
    total = np.cov(values.T, aweights=weights, bias=True)
    distances = cdist(*[values / np.sqrt(total.diagonal())] * 2) + np.diag([np.inf] * 60)
    joined = distances.argsort().argsort() < 4 if "neighbors" in graph else distances <= 1.2
    names = np.array([f"site {at}" for at in range(60)])
    if "edges" in graph:
        graph = {"edges": api.upload(named(names[np.argwhere(joined)]))}
    links = joined * np.outer(weights, weights)
    steps = values[:, None] - values
    local = np.einsum("ij,ijk,ijl->kl", links, steps, steps) / (2 * links.sum())
    data = named(values) | {"w": weights, "site": names}
    job = api.run("contiguity_analysis", data, weights="w", **graph)
    ratios, vectors = eigh(local, total)
    assert column(job, "eigenvalues", "contiguity") == pytest.approx(ratios)
    centred = values - np.average(values, axis=0, weights=weights)
    assert_same_axes(dimensions(job.table("scores")), centred @ vectors)


@pytest.mark.parametrize("graph", [{"neighbors": 5}, {"neighbors": 40}, {"threshold": 1.0}])
def test_frequencies_are_joined_as_repeated_rows(api, graph):
    rng = np.random.default_rng(0)
    values, counts = rng.normal(size=(30, 3)), rng.integers(1, 5, 30)
    repeated = api.run("contiguity_analysis", named(np.repeat(values, counts, axis=0)), **graph)
    data = named(values) | {"w": counts}
    job = api.run("contiguity_analysis", data, weights="w", weight_kind="frequency", **graph)
    assert eigenvalues(job) == pytest.approx(eigenvalues(repeated))


def test_rows_that_tie_for_the_last_neighbour_share_its_place(api):
    values = np.random.default_rng(0).integers(5, size=(80, 3)).astype(float)
    distances = cdist(*[values / values.std(axis=0)] * 2).round(9) + np.diag([np.inf] * 80)
    last = np.sort(distances)[:, [3]]
    nearer, tied = distances < last, distances == last
    links = nearer + tied * ((4 - nearer.sum(axis=1)) / tied.sum(axis=1))[:, None]
    steps = values[:, None] - values
    local = np.einsum("ij,ijk,ijl->kl", links, steps, steps) / (2 * links.sum())
    job = api.run("contiguity_analysis", named(values), neighbors=4)
    ratios = eigh(local, np.cov(values.T, bias=True))[0]
    assert column(job, "eigenvalues", "contiguity") == pytest.approx(ratios)


@pytest.mark.parametrize("width", [1, 2, 6])
def test_rows_are_apart_below_their_least_distance(width):
    places = np.random.default_rng(width).normal(size=(200, width))
    least = pdist(places).min()
    assert all_apart(places, least * 0.999)
    assert not all_apart(places, least * 1.001)


def test_a_threshold_that_only_the_job_finds_too_low_is_named(api):
    values = np.random.default_rng(0).normal(size=(30_000, 10))
    submitted = api.submit("contiguity_analysis", named(values), threshold=0.25)
    assert submitted.status_code == 202
    error = api.wait(submitted.json())["error"]
    assert (error["status"], error["code"]) == (422, "no_edges")
    assert "raise it" in error["detail"]


def test_rows_at_one_place_have_no_neighbours(api):
    columns = columns_of("iris") | {"site": np.ones(150)}
    problem = api.refusal("contiguity_analysis", columns, coordinates=["site"])
    assert problem["code"] == "constant_column"


def test_results_that_the_data_cannot_decide_are_marked(api):
    values = np.random.default_rng(0).normal(size=(8, 8))
    names = list(named(values))
    jobs = {
        "saturated": api.run("generalized_cca", named(values), blocks=[names[:4], names[4:]]),
        "equal_neighbors": api.run("contiguity_analysis", named(np.tile(values[:, :2], (12, 1)))),
    }
    for code, job in jobs.items():
        assert [each["code"] for each in job.result["warnings"]] == [code]


def test_an_identifier_is_no_default_response(api):
    job = api.run(
        "redundancy_analysis", columns_of("iris") | {"id": np.arange(150)}, predictors=["Species"]
    )
    assert job.job["params"]["responses"] == IRIS["columns"]


def test_sharding_changes_nothing():
    values = np.random.default_rng(0).normal(size=(300, 4))
    variables, masses = Variables.of_numbers(values.T), np.full(300, 1 / 300)

    def horst(runner):
        blocks = np.arange(4).reshape(2, 2)
        return canonical_components(variables, blocks, None, 2, "horst", 0, runner).components

    def neighbours(runner):
        graph = partial(contiguity.of_neighbours, values, np.ones(300), 5, runner=runner)
        return contiguity.contiguity_components(variables, masses, graph).components

    for fit in (horst, neighbours):
        assert np.array_equal(run_sharded(fit)[0].scores, fit(INLINE).scores)


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("generalized_cca", {"blocks": [["alt"], ["ALT", "pH"]]}, "repeated_column"),
        ("generalized_cca", {"blocks": [["alt"], ["depth"]]}, "unknown_column"),
        ("redundancy_analysis", {}, "column_required"),
        ("redundancy_analysis", {"predictors": list(columns_of("doubs"))[:29]}, "too_few_rows"),
        ("contiguity_analysis", {"neighbors": 30}, "too_few_rows"),
        ("contiguity_analysis", {"threshold": 1e-3}, "no_edges"),
        ("contiguity_analysis", {"edges": "example:farms"}, "unknown_label"),
    ],
)
def test_refusals(api, method, params, code):
    assert api.refusal(method, "example:doubs", **params)["code"] == code
