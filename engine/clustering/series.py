"""exp and log for compiled loops. The library's take one value at a time, and these vectorise."""

import math

from engine.core.kernels import subroutine

NEGLIGIBLE = -40.0  # its exponential is lost in the rounding of 1, and is taken as 0
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(17, 0, -2))
_HALVINGS = tuple((2.0**bits, 2.0**-bits, bits * math.log(2)) for bits in (4, 2, 1))
_ROOT_TWO, _LOG_ROOT_TWO = math.sqrt(2), math.log(2) / 2


@subroutine(reorder=True)
def quick_exp(x: float) -> float:
    """For x <= 0."""
    small, value = max(x, NEGLIGIBLE) / 256, 0.0
    for coefficient in _EXP_SERIES:
        value = value * small + coefficient
    for _ in range(8):
        value *= value
    return value if x > NEGLIGIBLE else 0.0


@subroutine(reorder=True)
def quick_log(x: float) -> float:
    """For 1 <= x < 256."""
    whole, series = _LOG_ROOT_TWO, 0.0
    for bound, inverse, logarithm in _HALVINGS:
        whole += logarithm if x >= bound else 0.0
        x *= inverse if x >= bound else 1.0
    ratio = (x - _ROOT_TWO) / (x + _ROOT_TWO)
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return whole + series * ratio
