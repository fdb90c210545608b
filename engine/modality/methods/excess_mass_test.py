from pydantic import Field

from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.modality.declaration import MOST_REPLICATES, Column, ModesMethod
from engine.modality.excess_mass_report import ExcessMassReport
from engine.modality.results import excess_replicate_seconds


class ExcessMassTest(ModesMethod):
    """Measures the most mass that one more mode would add above any level of the density, and
    compares it with samples from a kernel estimate that has no such mode."""

    about = About(
        name="excess_mass_test",
        title="Excess mass test for the number of modes",
        question="Does a further peak in this column hold more of the data than chance would give?",
        sources=[
            "Ameijeiras-Alonso, Crujeiras and Rodriguez-Casal (2019), Mode testing, critical "
            "bandwidth and excess mass, TEST 28, 900-919."
        ],
        example=Example("stamps", {"column": "thickness", "modes": 3}),
    )

    replicates: int = Field(default=1999, ge=1, le=MOST_REPLICATES)
    """Bootstrap samples."""

    def cost(self, profile: Profile) -> Cost:
        distinct = profile.column(self.column).distinct
        replicate = excess_replicate_seconds(profile.rows, distinct, self.modes)
        return Cost(
            seconds=1e-3 + (self.replicates + 10) * replicate,
            memory=1e7 + 180.0 * profile.rows,
            remedy="Lower 'replicates', or use 'silverman_test', whose replicates stay quick.",
        )

    def check(self, data: Dataset) -> Column:
        return self._read(data, self.modes)

    def run(self, inputs: Column, seed: int, runner: Runner) -> ExcessMassReport:
        from engine.modality.excess_mass import excess_mass_test

        test = excess_mass_test(
            inputs.sample, self.modes, replicates=self.replicates, seed=seed, runner=runner
        )
        return ExcessMassReport(column=inputs, replicates=self.replicates, test=test)
