"""Tables of counts as datasets."""

import numpy as np
import pytest

from tests.support.data import REFERENCE
from tests.support.factors import columns_of, named

LEBART = np.loadtxt(
    REFERENCE / "lebart_mirkin_8x8.csv", delimiter=",", skiprows=1, usecols=range(1, 9)
)


def as_matrix(counts):
    """Rows are called r0, r1, ... and columns c0, c1, ..."""
    return {"name": [f"r{at}" for at in range(len(counts))], **named(counts, "c")}


def as_square(counts):
    return as_matrix(counts) | {"name": [f"c{at}" for at in range(len(counts))]}


def cells_of(name):
    return np.array(list(columns_of(name).values())[1:], dtype=float).T


def inertia(counts):
    shares = counts / counts.sum()
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    return ((shares - expected) ** 2 / expected).sum()


def printed(paper, key):
    return pytest.approx(paper[key]["value"], abs=paper[key]["tolerance"])
