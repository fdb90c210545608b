from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.modality.declaration import MOST_MODES, MOST_REPLICATES, Column, ModesMethod
from engine.modality.rule import WHOLE_LINE, Interval, Variant, counting_rule
from engine.modality.silverman_report import SilvermanReport


class SilvermanTest(ModesMethod):
    """Finds how much smoothing it takes to leave at most so many modes, and asks by a smoothed
    bootstrap whether a density with that many would need as much."""

    about = About(
        name="silverman_test",
        title="Silverman's test for the number of modes",
        question="Does this column have more than one peak, or more than a given number?",
        sources=[
            "Silverman (1981), Using kernel density estimates to investigate multimodality, "
            "JRSS B 43, 97-99.",
            "Hall and York (2001), On the calibration of Silverman's test for multimodality, "
            "Statistica Sinica 11, 515-536.",
        ],
        example=Example("stamps", {"column": "thickness"}),
    )

    replicates: int = Field(default=9999, ge=1, le=MOST_REPLICATES)
    """Bootstrap samples for each test."""
    max_modes: int | None = Field(default=None, ge=1, le=MOST_MODES)
    """Also test each larger number of modes up to this one, and report the first that stands."""
    variant: Variant = "robust"
    """`robust` is not misled by outliers, long tails, rounding or a flat density. `silverman` is
    the test of 1981, and `hall_york` its calibration for one mode."""
    interval: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    """Count only the modes between these two values."""

    @field_validator("max_modes")
    @classmethod
    def _from_modes_up(cls, max_modes: int | None, info: ValidationInfo) -> int | None:
        if max_modes is not None and max_modes < info.data.get("modes", 1):
            raise ValueError("'max_modes' is below 'modes'; raise it or leave it out.")
        return max_modes

    @field_validator("variant")
    @classmethod
    def _calibrated(cls, variant: Variant, info: ValidationInfo) -> Variant:
        most = info.data.get("max_modes") or info.data.get("modes", 1)
        if variant == "hall_york" and most > 1:
            raise ValueError("'hall_york' is calibrated for one mode only; use 'robust' for more.")
        return variant

    @field_validator("interval")
    @classmethod
    def _ascending(cls, interval: list[float] | None) -> list[float] | None:
        if interval and interval[0] >= interval[1]:
            raise ValueError("The ends of 'interval' must differ, and the lower must come first.")
        return interval

    @property
    def _tested(self) -> range:
        return range(self.modes, (self.max_modes or self.modes) + 1)

    @property
    def _ends(self) -> Interval:
        low, high = self.interval or WHOLE_LINE
        return low, high

    def cost(self, profile: Profile) -> Cost:
        # Beyond a few thousand rows a replicate's time depends on the grid, which grows slowly.
        by_rows, by_cells = 3e-9 * profile.rows, 2.5e-6 * profile.rows**0.2
        replicate = sum(6e-7 + min(by_rows, by_cells * modes**0.7) for modes in self._tested)
        search = (1e-3 + 1e-7 * profile.column(self.column).distinct) * len(self._tested)
        return Cost(
            seconds=search + self.replicates * replicate,
            memory=1e7 + 150.0 * profile.rows,
            remedy="Lower 'replicates'" + (" or 'max_modes'." if self.max_modes else "."),
        )

    def check(self, data: Dataset) -> Column:
        column = self._read(data, self._tested[-1], "max_modes" if self.max_modes else "modes")
        if self.interval:
            low, high = (end - column.sample.centre for end in self.interval)
            values = column.sample.values
            self._need_distinct(values[(low <= values) & (values <= high)], self.modes, "interval")
        return column

    def run(self, inputs: Column, seed: int, runner: Runner) -> SilvermanReport:
        from engine.modality.silverman import silverman_tests

        tests = silverman_tests(
            inputs.sample,
            self._tested,
            variant=self.variant,
            interval=self._ends,
            replicates=self.replicates,
            seed=seed,
            runner=runner,
        )
        return SilvermanReport(
            column=inputs,
            variant=self.variant,
            rule=counting_rule(inputs.sample, self.variant, self._ends),
            replicates=self.replicates,
            tests=tests,
        )
