"""Which modes count."""

import math
from typing import Literal, NamedTuple

from engine.modality.sample import Sample

Variant = Literal["robust", "silverman", "hall_york"]
Interval = tuple[float, float]

WHOLE_LINE = (-math.inf, math.inf)
LEAST_BASIN = 5  # observations: fewer are strays, not a group
_ROUNDING_BANDWIDTH = 0.75  # recording steps


class Rule(NamedTuple):
    """A mode counts if it lies from `low` to `high` and its basin holds `least` observations."""

    low: float = -math.inf
    high: float = math.inf
    least: float = 1.0


EVERY_MODE = Rule()


def counting_rule(sample: Sample, variant: Variant, interval: Interval = WHOLE_LINE) -> Rule:
    least = LEAST_BASIN if variant == "robust" else 1
    return Rule(interval[0] - sample.centre, interval[1] - sample.centre, float(least))


def rounding_bandwidth(sample: Sample) -> float:
    """Up to this bandwidth, rounding alone makes modes."""
    return _ROUNDING_BANDWIDTH * sample.step
