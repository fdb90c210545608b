import numpy as np
import pytest

from engine.core.common_axes import common_axes
from tests.support.data import PAPERS, PEERS, example

WEIGHTS = np.full(3, 49.0)


@pytest.fixture(scope="module")
def iris():
    points = example("iris").numbers(PEERS["cpc-iris"]["columns"])
    return np.array([np.cov(species.T) for species in np.split(points, 3)])


@pytest.mark.parametrize("unit", [1, 1e-300, 1e300])
def test_the_likelihood_gives_flurys_components_of_the_irises(iris, unit):
    expected = PEERS["cpc-iris"]["expected"]
    found = common_axes(iris * unit, WEIGHTS)
    variances = found.rotated.diagonal(axis1=1, axis2=2) / unit
    statistic = WEIGHTS @ (np.log(variances).sum(axis=1) - np.linalg.slogdet(iris)[1])
    assert found.converged
    assert statistic == pytest.approx(expected["chi_square"], abs=1e-4)
    np.testing.assert_allclose(variances, list(expected["variances"].values()), rtol=1e-4)
    np.testing.assert_allclose(found.axes @ iris @ found.axes.T, found.rotated / unit, atol=1e-12)


def test_least_squares_reaches_its_known_minimum(iris):
    expected = PAPERS["krzanowski"]["iris_cpc_least_squares_criterion"]
    rotated = common_axes(iris, WEIGHTS, least_squares=True).rotated
    criterion = WEIGHTS @ ((rotated * (1 - np.eye(4))) ** 2).sum(axis=(1, 2))
    assert criterion == pytest.approx(expected["value"], abs=expected["tolerance"])


@pytest.mark.parametrize("least_squares", [False, True])
def test_one_matrix_with_a_tied_diagonal_gives_its_eigenvalues(least_squares):
    matrix = np.corrcoef(np.random.default_rng(0).normal(size=(5, 12)))
    np.fill_diagonal(matrix, 1)
    found = common_axes(matrix[None], np.ones(1), least_squares=least_squares, start=np.eye(5))
    eigenvalues = np.linalg.eigvalsh(matrix)[::-1]
    np.testing.assert_allclose(found.rotated[0], np.diag(eigenvalues), atol=1e-12)
