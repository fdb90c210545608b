"""Results as arrays, and the textbook computations that they are held against."""

import numpy as np
import pytest

from tests.support.data import example


def column(job, table, name):
    return np.array([line[name] for line in job.table(table)])


def dimensions(lines):
    """The `dim` columns of a table."""
    names = [name for name in lines[0] if name.removeprefix("dim").isdigit()]
    return np.array([[line[name] for name in names] for line in lines], dtype=float)


def eigenvalues(job):
    return column(job, "eigenvalues", "eigenvalue")


def columns_of(name):
    return example(name).table.to_pydict()


def named(matrix, prefix="x"):
    return {f"{prefix}{at}": values for at, values in enumerate(np.transpose(matrix))}


def matches(case, key):
    """A peer's value, at the tolerance recorded with it."""
    tolerance = case["tolerance"][key]
    return pytest.approx(case["expected"][key], rel=tolerance["rel"], abs=tolerance["abs"])


def assert_same_axes(found, expected, tolerance=1e-9):
    """Equal but for each column's sign."""
    expected = expected[:, : found.shape[1]]
    signs = np.sign((found * expected).sum(axis=0))
    np.testing.assert_allclose(found, expected * signs, atol=tolerance * np.abs(expected).max())


def indicators(values):
    levels = sorted({value for value in values if value is not None})
    return np.array([[value == level for level in levels] for value in values], dtype=float)


def correspondence(counts, columns=slice(None)):
    """Eigenvalues and principal coordinates by the SVD, of a subset of the columns if asked."""
    shares = counts / counts.sum()
    r, c = shares.sum(axis=1), shares.sum(axis=0)
    residuals = (shares - np.outer(r, c)) / np.sqrt(np.outer(r, c))
    left, singular, right = np.linalg.svd(residuals[:, columns], full_matrices=False)
    kept = singular > 1e-7
    rows = left * singular / np.sqrt(r)[:, None]
    levels = right.T * singular / np.sqrt(c[columns])[:, None]
    return singular[kept] ** 2, rows[:, kept], levels[:, kept]


def assert_equal_scales(chart):
    for panel in chart.get("hconcat", [chart]):
        encoding = panel["layer"][-1]["encoding"]
        x, y = (np.ptp(encoding[axis]["scale"]["domain"]) for axis in "xy")
        assert x / panel["width"] == pytest.approx(y / panel["height"])
        assert "%" in encoding["x"]["title"]
