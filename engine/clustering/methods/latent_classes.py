"""Classes within which the answers are independent."""

from collections.abc import Collection
from typing import ClassVar, Self, cast

from pydantic import Field

from engine.clustering.inputs import cluster_counts, require_distinct
from engine.clustering.mixtures.answers import Answers, default_items, level_bounds, read_answers
from engine.clustering.mixtures.class_report import ClassReport
from engine.clustering.mixtures.declaration import (
    MOST_REPLICATES,
    Counts,
    Workload,
    counts_field,
    starts_field,
)
from engine.clustering.mixtures.effort import RATIO_STARTS, class_seconds, ratio_seconds
from engine.clustering.mixtures.models import CLASSES
from engine.clustering.mixtures.results import ranked
from engine.core.arrays import Matrix
from engine.core.columns import many_columns
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.core.weights import WeightKind, weights_column

_MOST_SIMULATED = 10**7  # answers in a replicate, where frequency weights multiply the rows


class LatentClasses(Method):
    """Divides the rows into classes within which their answers are independent, and chooses the
    number of classes by BIC. A row with missing answers counts with those that it has."""

    about: ClassVar[About] = About(
        name="latent_classes",
        title="Latent class analysis",
        question="Which types of respondent lie behind these answers, and who is of which type?",
        sources=["Larsen, section 2."],
        example=Example("carcinoma", {"clusters": [1, 2, 3, 4], "starts": 20}),
    )

    columns: list[str] = many_columns(
        "The items: text, dates or whole numbers. By default all but constants, identifiers and "
        "numbers with more than 20 values."
    )
    weights: str | None = weights_column()
    weight_kind: WeightKind = "sampling"
    clusters: Counts = counts_field()
    starts: int | None = starts_field()
    replicates: int = Field(default=0, ge=0, le=MOST_REPLICATES)
    """Bootstrap samples for a test of the chosen number of classes against one more; 0 for none."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if not self.columns:
            method = method.model_copy(update={"columns": default_items(method.columns, profile)})
        starts = self.starts or method._workload(profile).default_starts()
        return method.model_copy(update={"starts": starts})

    @property
    def _keys(self) -> list[tuple[str, int]]:
        return [(CLASSES, count) for count in cluster_counts(self.clusters)]

    def _levels(self, profile: Profile) -> int:
        return sum(profile.column(name).distinct for name in self.columns)

    def _workload(self, profile: Profile) -> Workload:
        patterns, items, levels = 1, len(self.columns), self._levels(profile)
        for column in map(profile.column, self.columns):
            patterns = min(patterns * (column.distinct + (column.missing > 0)), profile.rows)
        return Workload(
            self._keys,
            patterns,
            items,
            lambda _, clusters, rows: class_seconds(clusters, rows, items, levels),
        )

    def cost(self, profile: Profile) -> Cost:
        workload, starts = self._workload(profile), self.starts or 1
        cells = simulated = profile.rows * len(self.columns)
        if self.weights and self.weight_kind == "frequency" and self.replicates:
            heaviest = profile.column(self.weights).maximum or 1
            simulated = int(max(cells, min(cells * heaviest, _MOST_SIMULATED)))
        iteration = workload.iteration(CLASSES, workload.most_clusters, workload.rows)
        replicate = 3e-8 * simulated + ratio_seconds(iteration, iteration, RATIO_STARTS)
        # A start costs less than a normal mixture's, but classes that are not needed slow it.
        fitting = 0.4 * workload.most_clusters**0.7 * workload.seconds(starts, profile.rows)
        return Cost(
            seconds=2e-8 * cells + fitting + self.replicates * replicate,
            memory=workload.memory(2 * self._levels(profile), starts)
            + 32.0 * (simulated + profile.rows * workload.most_clusters),
            remedy="Lower 'replicates'."
            if self.replicates
            else "Try fewer 'clusters' or 'starts'.",
        )

    def check(self, data: Dataset) -> Answers:
        answers = read_answers(data, self.columns, self.weights, self.weight_kind)
        require_distinct(cast(Matrix, answers.cells), self._keys[0][1])
        size = answers.weights.sum()
        if self.replicates and size > max(len(answers.rows), _MOST_SIMULATED / len(self.columns)):
            raise InputError(
                "too_many_to_simulate",
                f"The weights stand for {size:,.0f} rows, too many to draw for each replicate. Set "
                "'replicates' to 0 and rely on BIC.",
                parameter="replicates",
            )
        return answers

    def run(self, inputs: Answers, seed: int, runner: Runner) -> ClassReport:
        from engine.clustering.mixtures.bootstrap import bootstrap_test
        from engine.clustering.mixtures.classes import Classes
        from engine.clustering.mixtures.search import fit_candidates

        repeated = self.weight_kind == "frequency"
        family = Classes.of(
            inputs.cells, inputs.weights, level_bounds(inputs.items), repeated, runner
        )
        with runner.part(0.2 if self.replicates else 1):
            candidates = ranked(
                runner.once(
                    lambda: fit_candidates(family, self._keys, self.starts or 1, seed, runner)
                )
            )
        test, best = None, candidates[0]
        if self.replicates:
            test = bootstrap_test(
                family,
                best,
                best.clusters + 1,
                starts=RATIO_STARTS,
                replicates=self.replicates,
                seed=seed,
                runner=runner,
            )
        return ClassReport(
            rows=inputs.rows,
            weights=inputs.weights,
            rows_dropped=inputs.rows_dropped,
            notices=inputs.notices,
            candidates=candidates,
            answers=inputs,
            test=test,
        )
