"""The report of Silverman's test."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.core.charts import Chart
from engine.core.report import Columns, Notice, Report, chart, counted, table
from engine.core.simulation import monte_carlo_error
from engine.modality.charts import density_chart, mode_tree_chart
from engine.modality.declaration import Column
from engine.modality.reporting import (
    LEVEL,
    ModesSummary,
    common_summary,
    flatness_notices,
    rounding_notice,
    verdict,
)
from engine.modality.results import BandwidthTest
from engine.modality.rule import LEAST_BASIN, Rule, Variant, rounding_bandwidth

if TYPE_CHECKING:
    from engine.modality.portrait import Portrait


class SilvermanSummary(ModesSummary):
    critical_bandwidth: float
    """The least smoothing from which at most `modes` modes count; 0 if more never do."""
    variant: Variant
    """The form of the test."""
    modes_supported: int | None
    """The first number of modes tested that is not rejected at 5%; null if all are."""
    density_bandwidth: float
    """The bandwidth of the tables `density` and `modes`: the critical one for `modes_supported`,
    or for the last number tested, unless that is too small to show the data's shape."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SilvermanReport(Report):
    column: Column
    variant: Variant
    rule: Rule
    replicates: int
    tests: list[BandwidthTest]

    def summary(self) -> SilvermanSummary:
        return SilvermanSummary(
            **common_summary(self.column, self.tests[0], self.replicates),
            critical_bandwidth=self.tests[0].critical_bandwidth,
            variant=self.variant,
            modes_supported=self._standing.modes if self._standing else None,
            density_bandwidth=self._bandwidth,
        )

    def headline(self) -> str:
        first, last = self.tests[0], self._standing or self.tests[-1]
        if last is first:
            return f"{verdict(self.column, first)}."
        enough = "are the fewest that fit" if self._standing else "are still too few"
        return f"{verdict(self.column, first)}; {counted(last.modes, 'mode')} {enough}."

    def warnings(self) -> list[Notice]:
        notices, sample = flatness_notices(self.tests), self.column.sample
        bandwidths = {test.modes: test.critical_bandwidth for test in self.tests}
        if rounded := [
            k for k, each in bandwidths.items() if 0 < each <= rounding_bandwidth(sample)
        ]:
            outcome = (
                "so the p-value is 1"
                if self.variant == "robust"
                else "which this variant takes for real; use 'robust'"
            )
            notices.append(rounding_notice(sample, rounded[0], outcome))
        if unseen := [k for k, each in bandwidths.items() if each == 0]:
            basins = f" of {LEAST_BASIN} or more observations" * (self.variant == "robust")
            detail = (
                f"No bandwidth shows more than {counted(unseen[0], 'mode')}{basins}, so there is "
                "nothing to test and the p-value is 1."
            )
            notices.append(Notice(code="no_further_modes", detail=detail))
        return notices

    @table("tests")
    def tests_table(self) -> Columns:
        """The test of each number of modes."""
        p_values = [test.p_value for test in self.tests]
        return {
            "modes": [test.modes for test in self.tests],
            "critical_bandwidth": [test.critical_bandwidth for test in self.tests],
            "p_value": p_values,
            "monte_carlo_error": [monte_carlo_error(each, self.replicates) for each in p_values],
        }

    @table("modes")
    def modes_table(self) -> Columns:
        """The modes that count at `density_bandwidth`, with the observations in each basin."""
        portrait = self._portrait
        return {
            "mode": np.arange(1, len(portrait.locations) + 1),
            "location": portrait.locations + self.column.sample.centre,
            "density": portrait.heights,
            "observations": portrait.basins.astype(np.int64),
            "share": portrait.basins / self.column.sample.size,
        }

    @table("density")
    def density_table(self) -> Columns:
        """The kernel estimate at `density_bandwidth`. Stretches where it is zero are skipped."""
        portrait = self._portrait
        return {"x": portrait.positions + self.column.sample.centre, "density": portrait.density}

    @chart("density")
    def density(self) -> Chart:
        """The kernel estimate at `density_bandwidth` and its modes, over a histogram."""
        return density_chart(self.column, self._portrait)

    @chart("mode_tree")
    def mode_tree(self) -> Chart | None:
        """Where the modes lie at each bandwidth, with the critical bandwidths marked."""
        from engine.modality.portrait import grow_mode_tree

        shown = [test.critical_bandwidth for test in self.tests] + [self._bandwidth]
        tree = grow_mode_tree(self.column.sample, self.rule, [each for each in shown if each])
        return mode_tree_chart(self.column, tree, self.tests) if tree else None

    @cached_property
    def _standing(self) -> BandwidthTest | None:
        return next((test for test in self.tests if test.p_value > LEVEL), None)

    @cached_property
    def _bandwidth(self) -> float:
        sample, bandwidth = (
            self.column.sample,
            (self._standing or self.tests[-1]).critical_bandwidth,
        )
        if self.variant == "robust":
            bandwidth = max(bandwidth, rounding_bandwidth(sample))
        return bandwidth or sample.plain_bandwidth()

    @cached_property
    def _portrait(self) -> Portrait:
        from engine.modality.portrait import portray

        return portray(self.column.sample, self._bandwidth, self.rule)
