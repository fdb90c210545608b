"""Mixtures of normal clusters."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

from pydantic import Field, ValidationInfo, field_validator

from engine.clustering.inputs import Cloud, CloudMethod, cluster_counts, distinct_rows
from engine.clustering.mixtures.declaration import (
    Counts,
    Workload,
    counts_field,
    starts_field,
)
from engine.clustering.mixtures.effort import normal_seconds
from engine.clustering.mixtures.models import MODELS, Likelihood, Model, is_diagonal, rows_needed
from engine.clustering.mixtures.normal_report import NormalReport
from engine.clustering.mixtures.repeats import find_repeats
from engine.clustering.mixtures.results import ranked
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner


class GaussianMixture(CloudMethod):
    """Fits mixtures of normal clusters whose volumes, shapes and orientations are equal or free,
    and chooses the model and the number of clusters by BIC."""

    about: ClassVar[About] = About(
        name="gaussian_mixture",
        title="Gaussian mixture",
        question="How many clusters are there, of what shape, and how surely is each row in one?",
        sources=[
            "Bock, section 2.",
            "Krzanowski, section 5.3.",
            "Banfield and Raftery (1993), Model-based Gaussian and non-Gaussian clustering, "
            "Biometrics 49, 803-821.",
        ],
        example=Example(
            "faithful", {"clusters": [1, 2, 3, 4], "models": ["VVI", "EEE", "VVV"], "starts": 10}
        ),
    )

    clusters: Counts = counts_field()
    models: list[Model] = Field(default=MODELS, min_length=1)
    """Each is named by the clusters' volume, shape and orientation: Equal, Varying, or Identity
    (spherical, or along the columns). With one column only the first letter matters."""
    likelihood: Likelihood = "mixture"
    """`mixture` shares each row among the clusters. The others give it wholly to one:
    `random_partition` estimates the clusters' proportions, and `fixed_partition` has none."""
    noise: bool = False
    """Add a uniform component, cluster 0, for rows that belong to no cluster."""
    noise_volume: float | None = Field(default=None, gt=0)
    """The volume that noise is spread over; by default that of the data's bounding box."""
    starts: int | None = starts_field()

    @field_validator("noise_volume")
    @classmethod
    def _with_noise(cls, volume: float | None, info: ValidationInfo) -> float | None:
        if volume and not info.data.get("noise"):
            raise ValueError("'noise_volume' has no effect unless 'noise' is true.")
        return volume

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if len(method.columns) == 1 and method.models == MODELS:
            method = method.model_copy(update={"models": MODELS[:2]})
        starts = self.starts or method._workload(profile).default_starts()
        return method.model_copy(update={"starts": starts})

    @property
    def _keys(self) -> list[tuple[str, int]]:
        """Simpler candidates first, so that they win ties."""
        models = [model for model in MODELS if model in self.models]
        return [(model, count) for count in cluster_counts(self.clusters) for model in models]

    def _workload(self, profile: Profile) -> Workload:
        columns = len(self.columns)
        # Models that need more rows than there are cost nothing.
        keys = [key for key in self._keys if is_diagonal(key[0]) or profile.rows > columns]
        return Workload(
            keys or self._keys[:1],
            profile.rows,
            columns,
            lambda model, clusters, rows: normal_seconds(model, clusters, rows, columns),
        )

    def cost(self, profile: Profile) -> Cost:
        workload, columns = self._workload(profile), len(self.columns)
        full = not all(is_diagonal(model) for model, _ in workload.keys)
        return Cost(
            seconds=workload.seconds(self.starts or 1, profile.rows),
            memory=workload.memory(3 * columns * (1 + columns * full), self.starts or 1),
            remedy="Try fewer 'models', 'clusters', 'columns' or 'starts'.",
        )

    def check(self, data: Dataset) -> Cloud:
        # With no more rows than columns the diagonal models can still be ranked.
        wide = len(data.complete(self.columns)) <= len(self.columns)
        diagonal = [is_diagonal(model) for model in self.models]
        full_rank = not (any(diagonal) if wide else all(diagonal))
        cloud = self.cloud(data, standardize=True, full_rank=full_rank)
        if not (varies := cloud.points.any(axis=0)).all():
            name = self.columns[varies.argmin()]
            detail = f"Column '{name}' is the same in every row; leave it out of 'columns'."
            raise InputError("constant_column", detail, parameter="columns", column=name)
        needed = min(rows_needed(*key, len(self.columns)) for key in self._keys)
        if (found := distinct_rows(cloud.points, needed)) < needed:
            detail = (
                f"The model needs {needed} different rows; found {found}. Lower 'clusters', or "
                "choose a simpler model."
            )
            raise InputError("too_few_distinct_rows", detail, parameter="clusters")
        return cloud

    def run(self, inputs: Cloud, seed: int, runner: Runner) -> NormalReport:
        from engine.clustering.mixtures.normal import Normals
        from engine.clustering.mixtures.search import fit_candidates

        counted = self.weights and self.weight_kind == "frequency"
        repeats = runner.once(
            partial(find_repeats, inputs.points, inputs.weights if counted else None)
        )
        family = Normals.of(
            inputs.points,
            inputs.weights,
            inputs.units.scale,
            repeats,
            runner,
            likelihood=self.likelihood,
            noise=self.noise,
            noise_volume=self.noise_volume,
        )
        search = partial(fit_candidates, starts=self.starts or 1, seed=seed, runner=runner)
        outcomes = search(family, self._keys)
        if collapsed := not any(each.fit for each in outcomes):
            single = [(model, 1) for model in MODELS if model in self.models]
            outcomes += search(replace(family, log_noise=-math.inf), single)
        return NormalReport(
            rows=inputs.rows,
            weights=inputs.weights,
            rows_dropped=inputs.rows_dropped,
            notices=inputs.notices
            + repeats.notices("In choosing a candidate they count as no further evidence."),
            candidates=ranked(outcomes),
            cloud=inputs,
            likelihood=self.likelihood,
            collapsed=collapsed,
        )
