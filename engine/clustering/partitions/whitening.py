"""A covariance as a metric, even where it is singular."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from engine.core.arrays import Matrix

# A loss times this is never chosen, unless every start is degenerate.
DEGENERATE = 1e100
_RIDGE, _SINGULAR = 1e-13, 1e-11  # shares of a column's variance
_ROUNDING = 1e-14  # a variance that, times `_RIDGE`, is the rounding of points of size 1


class Whitening(NamedTuple):
    whitener: Matrix  # `residuals @ whitener` has the identity as its covariance
    log_determinant: float
    flat: int  # the first column that the earlier ones determine, or -1

    @property
    def singular(self) -> bool:
        return self.flat >= 0


def whiten(covariance: Matrix) -> Whitening:
    variances = covariance.diagonal() + _ROUNDING
    # LAPACK itself: on matrices this small, NumPy's checks would take most of a step's time.
    for ridge in _RIDGE, _SINGULAR / 3, 1e-6:
        factor, failed = lapack.dpotrf(covariance + np.diag(ridge * variances))
        if not failed:
            break
    pivots = factor.diagonal() ** 2
    flat = pivots < max(_SINGULAR, 3 * ridge) * variances
    return Whitening(
        np.ascontiguousarray(lapack.dtrtri(factor)[0]),
        float(np.log(pivots).sum()),
        int(flat.argmax()) if flat.any() else -1,
    )
