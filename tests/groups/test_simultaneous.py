import numpy as np
import pytest

from engine.groups import simultaneous
from engine.groups.simultaneous import simultaneous_components
from tests.support.factors import columns_of, dimensions
from tests.support.groups import alternating_least_squares, iris, sharing_axes
from tests.support.sharding import run_sharded

VALUES, _ = iris()
STANDARD = np.array([(each - each.mean(axis=0)) / each.std(axis=0) for each in np.split(VALUES, 3)])


def test_each_constraint_holds_and_rebuilds_what_it_says(api):
    explained = []
    for constraint in ("none", "weights", "pattern", "structure"):
        job = api.run(
            "simultaneous_components", "example:iris", group="Species", constraint=constraint
        )
        found = {
            name: dimensions(job.table(name)).reshape(3, -1, 2)
            for name in ("weights", "pattern", "structure", "scores")
        }
        assert found["scores"] == pytest.approx(STANDARD @ found["weights"])
        assert found["structure"] == pytest.approx(STANDARD.mT @ found["scores"] / 50)
        lost = np.square(STANDARD - found["scores"] @ found["pattern"].mT).sum()
        assert job.summary["explained"] == pytest.approx(1 - lost / STANDARD.size)
        if constraint != "none":
            assert np.ptp(found[constraint], axis=0) == pytest.approx(0)
        explained.append(job.summary["explained"])
    assert explained[0] == pytest.approx(job.summary["explained_separately"])
    assert (np.diff(explained) < 0).all()  # Kiers and ten Berge's hierarchy
    last = {name: cells[-1:] for name, cells in columns_of("iris").items()}
    assert dimensions(job.predict(last))[0] == pytest.approx(found["scores"][-1, -1])
    unseen = job.submit_prediction(last | {"Species": ["pumila"]})
    assert (unseen.status_code, unseen.json()["code"]) == (422, "unseen_category")


def test_components_of_very_unequal_variance_take_few_steps(monkeypatch):
    rng, loss, steps = np.random.default_rng(0), simultaneous._loss, []
    monkeypatch.setattr(simultaneous, "_loss", lambda *args: steps.append(1) or loss(*args))
    factors = rng.normal(size=(2, 60, 1))
    covariances = factors @ factors.mT + rng.uniform(0.4, 2, (2, 60, 1)) * np.eye(60)
    found = simultaneous_components(covariances, np.ones(2) / 2, 5, "structure", starts=2)
    assert found.converged
    assert len(steps) < 2 * 200


@pytest.mark.parametrize("seed", [68, 98, 131])
def test_rounding_does_not_choose_the_start_among_very_unequal_columns(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(3, 40, 6)) @ rng.normal(size=(3, 6, 6)) * 10 ** rng.uniform(0, 6, 6)

    def lost(constraint):
        found = simultaneous_components(rows.mT @ rows, np.ones(3) / 3, 5, constraint)
        basis = np.linalg.qr(rows @ found.weights).Q
        return np.square(rows - basis @ (basis.mT @ rows)).sum()

    assert lost("weights") <= lost("pattern")


@pytest.mark.parametrize("constraint", ["weights", "structure"])
@pytest.mark.parametrize("seed", range(3))
def test_alternating_least_squares_does_no_better(constraint, seed):
    covariances = sharing_axes(np.random.default_rng(seed), 3, 5, 1)
    found = simultaneous_components(covariances, np.ones(3) / 3, 2, constraint)
    assert found.gains.sum() >= alternating_least_squares(covariances, 2, constraint) * (1 - 1e-10)


def test_groups_that_vary_in_different_columns_are_both_rebuilt():
    covariances = np.array([np.diag([4.0, 0, 0]), np.diag([0, 1.0, 0])])
    assert simultaneous_components(covariances, np.ones(2) / 2, 1).gains.sum() == pytest.approx(5)


def test_shards_change_nothing():
    problem = (STANDARD.mT @ STANDARD, np.ones(3) / 3, 2)
    sharded, _ = run_sharded(lambda runner: simultaneous_components(*problem, runner=runner))
    assert (sharded.weights == simultaneous_components(*problem).weights).all()
