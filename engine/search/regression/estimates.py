"""The coefficients of one model, by QR."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import fdtri

from engine.core.arrays import IntVector, Matrix
from engine.search.regression.criteria import Yardstick
from engine.search.regression.findings import Estimates
from engine.search.regression.linear import unit_columns
from engine.search.regression.problem import Regression

_CONFIDENCE = 0.95


def estimate(
    regression: Regression, factor: Matrix, columns: IntVector, yardstick: Yardstick
) -> Estimates:
    """`factor` is the compressed regression. Of collinear columns, the later are aliased."""
    vectors, norms = unit_columns(factor)
    wanted = np.append(0, 1 + columns)
    kept = np.arange(len(wanted))
    while True:
        basis, triangle = np.linalg.qr(vectors[:, wanted[kept]])
        weak = np.flatnonzero(np.abs(np.diag(triangle)) <= regression.tolerance)
        if not len(weak) and len(kept) == len(triangle):
            break
        kept = np.delete(kept, weak[0]) if len(weak) else kept[: len(triangle)]

    spread = np.zeros((len(wanted), len(kept)))
    spread[kept] = solve_triangular(triangle, np.eye(len(kept))) / norms[wanted[kept], None]
    spread[0] -= regression.means(regression.design)[columns] @ spread[1:]
    along = basis.T @ factor[:, -1]
    coefficients = spread @ along
    coefficients[0] += regression.means(regression.response[:, None])[0]

    rss = np.sum((factor[:, -1] - basis @ along) ** 2)
    scheffe = yardstick.rank * fdtri(yardstick.rank, yardstick.rows - yardstick.rank, _CONFIDENCE)
    return Estimates(
        coefficients=coefficients,
        aliased=~np.isin(np.arange(len(wanted)), kept),
        spread=spread,
        deviation=float(np.sqrt(rss / (yardstick.rows - len(kept) or np.nan))),
        simultaneous=float(norms[-1] * np.sqrt(scheffe * yardstick.variance)),
    )
