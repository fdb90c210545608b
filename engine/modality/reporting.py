"""What the reports of the tests of modes say alike."""

from collections.abc import Sequence
from typing import Any

from engine.core.report import Notice, RowCounts, format_p_value
from engine.core.simulation import monte_carlo_error
from engine.modality.declaration import Column
from engine.modality.results import ModeTest
from engine.modality.sample import Sample

LEVEL = 0.05  # at which a headline speaks of evidence


class ModesSummary(RowCounts):
    modes: int
    """The most modes that the null hypothesis allows."""
    p_value: float
    monte_carlo_error: float
    """The standard error of the p-value that comes of drawing only so many replicates."""
    replicates: int
    recording_step: float | None
    """What the values seem to have been rounded to; null if none is repeated."""


def common_summary(column: Column, test: ModeTest, replicates: int) -> dict[str, Any]:
    return {
        "rows_used": column.sample.size,
        "rows_dropped": column.rows_dropped,
        "modes": test.modes,
        "p_value": test.p_value,
        "monte_carlo_error": monte_carlo_error(test.p_value, replicates),
        "replicates": replicates,
        "recording_step": column.sample.step or None,
    }


def verdict(column: Column, test: ModeTest) -> str:
    """A headline without its full stop."""
    evidence = "evidence" if test.p_value <= LEVEL else "no significant evidence"
    modes = "one mode" if test.modes == 1 else f"{test.modes} modes"
    return f"'{column.name}' shows {evidence} of more than {modes} ({format_p_value(test.p_value)})"


def flatness_notices(tests: Sequence[ModeTest]) -> list[Notice]:
    if not any(test.bootstrap_p_value <= LEVEL < test.flat_p_value for test in tests):
        return []
    detail = (
        "There are bumps, but no larger than a flat stretch of density would give: the p-value is "
        "that of a test of flatness."
    )
    return [Notice(code="could_be_flat", detail=detail)]


def rounding_notice(sample: Sample, modes: int, outcome: str = "") -> Notice:
    detail = (
        f"The values seem rounded to {sample.step:.3g}. That alone explains any modes beyond "
        f"{modes}{outcome and ', '}{outcome}."
    )
    return Notice(code="explained_by_rounding", detail=detail)
