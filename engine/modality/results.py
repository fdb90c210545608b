"""What the tests return."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from engine.core.arrays import Vector


@dataclass(frozen=True, kw_only=True)
class ModeTest:
    modes: int  # the null hypothesis is at most this many
    bootstrap_p_value: float
    flat_p_value: float  # 0 where flatness is not considered

    @property
    def p_value(self) -> float:
        return max(self.bootstrap_p_value, self.flat_p_value)


@dataclass(frozen=True, kw_only=True)
class BandwidthTest(ModeTest):
    critical_bandwidth: float


@dataclass(frozen=True, kw_only=True)
class ExcessTest(ModeTest):
    statistic: float
    raw_statistic: float  # with ties left as they are
    level: float  # the height of the density at which the statistic is reached


class Excesses(NamedTuple):
    """Intervals, less the sample's centre, with the mass that each holds above a level."""

    lows: Vector
    highs: Vector
    observations: Vector
    masses: Vector


def excess_replicate_seconds(size: int, distinct: int, modes: int) -> float:
    return 1e-6 + 3e-9 * size + 4e-9 * distinct * math.log(distinct + 1) * (modes + 1)
