"""The report of the excess mass test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.charts import Chart
from engine.core.report import Columns, Notice, Report, chart, table
from engine.modality.charts import excess_chart
from engine.modality.declaration import Column
from engine.modality.reporting import (
    ModesSummary,
    common_summary,
    flatness_notices,
    rounding_notice,
    verdict,
)
from engine.modality.results import Excesses, ExcessTest


class ExcessMassSummary(ModesSummary):
    statistic: float
    """The most mass that one more mode adds above any level. For one mode, twice Hartigan's dip.
    Rounded values are first spread over the recording step."""
    raw_statistic: float
    """The statistic with ties left as they are. Rounding inflates it, so it is not tested."""
    level: float
    """The height of the density at which the statistic is reached."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ExcessMassReport(Report):
    column: Column
    replicates: int
    test: ExcessTest

    def summary(self) -> ExcessMassSummary:
        return ExcessMassSummary(
            **common_summary(self.column, self.test, self.replicates),
            statistic=self.test.statistic,
            raw_statistic=self.test.raw_statistic,
            level=self.test.level,
        )

    def headline(self) -> str:
        return f"{verdict(self.column, self.test)}."

    def warnings(self) -> list[Notice]:
        notices, sample = flatness_notices([self.test]), self.column.sample
        if self.test.statistic < 1 / sample.size < self.test.raw_statistic and sample.step:
            notices.append(rounding_notice(sample, self.test.modes))
        return notices

    @table("intervals")
    def intervals(self) -> Columns:
        """The intervals, at most one more than `modes`, that hold the most mass above `level`."""
        found, centre = self._excesses, self.column.sample.centre
        return {
            "interval": np.arange(1, len(found.lows) + 1),
            "lower": found.lows + centre,
            "upper": found.highs + centre,
            "observations": found.observations.astype(np.int64),
            "excess_mass": found.masses,
        }

    @chart("excess_mass")
    def excess_mass(self) -> Chart:
        """Each interval's mass above the level, as a box of that area over a histogram."""
        return excess_chart(self.column, self.test, self._excesses)

    @cached_property
    def _excesses(self) -> Excesses:
        from engine.modality.excess_mass import excesses

        return excesses(self.column.sample, self.test.modes + 1, self.test.level)
