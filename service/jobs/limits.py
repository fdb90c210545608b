"""Refusing a job that would cost too much."""

import time
from functools import cache
from timeit import repeat

from pydantic import ByteSize

from engine.core.errors import InputError
from engine.core.method import Cost
from service.settings import Settings

_IDLE_WORKER_BYTES = 400 * 2**20
_LOOP = "sum(number * number % 7 for number in range(30_000))"
_LOOP_SECONDS = 1.15e-3  # fitted, so that the median estimate is near the truth


@cache
def measured_slowness() -> float:
    """How many times longer than stated work takes here. No plan or result depends on it."""
    return min(repeat(_LOOP, timer=time.thread_time, number=1, repeat=5)) / _LOOP_SECONDS


def check_cost(cost: Cost, settings: Settings) -> None:
    seconds = cost.seconds * (settings.core_slowness or measured_slowness())
    if seconds > settings.max_estimated_seconds:
        raise InputError(
            "too_expensive",
            f"This job could take {_duration(seconds)} of one core's time, and the limit is "
            f"{_duration(settings.max_estimated_seconds)}. {cost.remedy}",
            parameter="/params",
        )
    if (memory := cost.memory + _IDLE_WORKER_BYTES) > settings.worker_memory:
        raise InputError(
            "too_much_memory",
            f"This job would need about {ByteSize(min(memory, 2**63)).human_readable()} of memory, "
            f"and a worker has {settings.worker_memory.human_readable()}. {cost.remedy}",
            parameter="/params",
        )


def _duration(seconds: float) -> str:
    if seconds > 3e13:
        return "over a million years"
    for unit, length in (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:,.4g} seconds"
