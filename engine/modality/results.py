"""What the tests return."""

from dataclasses import dataclass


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
class ExcessMassTest(ModeTest):
    statistic: float
    level: float  # the height of the density at which the statistic is reached


def excess_mass_seconds(size: int, distinct: int, modes: int) -> float:
    """An estimate for one replicate."""
    return 1e-6 + 8e-9 * size + 2e-8 * distinct * (modes + 1)
