from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from engine.clustering.inputs import Cloud, NumbersMethod
from engine.clustering.methods.gaussian_mixture import GaussianMixture
from engine.clustering.mixtures import effort
from engine.clustering.mixtures.declaration import (
    MOST_COMPONENTS,
    MOST_REPLICATES,
    MOST_STARTS,
    Workload,
)
from engine.clustering.mixtures.models import Model
from engine.clustering.mixtures.repeats import Repeats, find_repeats
from engine.clustering.mixtures.results import RatioTest, collapse_advice, ranked
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.modality.mixture_report import MixtureTestReport, Null

_REPLICATES = {"bootstrap": 999, "gaussian_process": 99_999}


class MixtureTest(NumbersMethod):
    """Compares the likelihoods of normal mixtures with fewer and with more components. The ratio
    does not follow a chi-square law, so its null distribution is simulated."""

    about = About(
        name="mixture_test",
        title="Likelihood-ratio test for the components of a mixture",
        question="Do more normal clusters fit these rows better than chance would allow?",
        sources=[
            "Bock, section 5(1).",
            "Garel (2001), Likelihood ratio test for univariate Gaussian mixture, Journal of "
            "Statistical Planning and Inference 96, 325-350.",
        ],
        example=Example("faithful", {"replicates": 39}),
    )

    null_clusters: int = Field(default=1, ge=1, lt=MOST_COMPONENTS)
    """The number of components under the null hypothesis."""
    clusters: int | None = Field(default=None, ge=2, le=MOST_COMPONENTS)
    """The number under the alternative; by default one more."""
    model: Model | None = None
    """As for `gaussian_mixture`. By default VVV, or EEE for `gaussian_process`."""
    null: Null = "bootstrap"
    """`bootstrap` refits samples drawn from the fitted null. `gaussian_process` draws from Garel's
    limit, at once for any number of rows: one column, 1 against 2 components of equal variance."""
    replicates: int | None = Field(default=None, ge=1, le=MOST_REPLICATES)
    """By default 999 bootstrap samples, or 99,999 paths of the process."""
    starts: int = Field(default=effort.RATIO_STARTS, ge=1, le=MOST_STARTS)
    """Fresh starts of each fit, to the data and to every replicate alike."""
    mean: float | None = None
    """For `gaussian_process`, with `deviation`: the first component's mean, if it is known."""
    deviation: float | None = Field(default=None, gt=0)
    """Both components' standard deviation, if it is known."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        limit = self.null == "gaussian_process"
        if self._clusters <= self.null_clusters:
            raise ValueError("'clusters' must exceed 'null_clusters'; raise it or leave it out.")
        if limit and (self._clusters > 2 or self._model[0] == "V"):
            raise ValueError(
                "'gaussian_process' tests 1 against 2 components of equal variance; use "
                "'bootstrap' for other 'clusters' or another 'model'."
            )
        known = [self.mean is not None, self.deviation is not None]
        if any(known) and not (all(known) and limit):
            raise ValueError("Give 'mean' and 'deviation' together, with null 'gaussian_process'.")
        return self

    @property
    def _clusters(self) -> int:
        return self.clusters or self.null_clusters + 1

    @property
    def _model(self) -> Model:
        return self.model or ("VVV" if self.null == "bootstrap" else "EEE")

    @property
    def _replicates(self) -> int:
        return self.replicates or _REPLICATES[self.null]

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        columns = super().resolved(profile, reserved).columns
        if self.null == "gaussian_process" and len(columns) > 1:
            detail = (
                "'gaussian_process' takes one column; name it in 'columns', or use 'bootstrap'."
            )
            raise InputError("too_many_columns", detail, parameter="columns")
        defaults = {
            "clusters": self._clusters,
            "model": self._model,
            "replicates": self._replicates,
        }
        return self.model_copy(update={"columns": columns, **defaults})

    def _workload(self, rows: int) -> Workload:
        iteration = partial(effort.normal_seconds, columns=len(self.columns))
        return Workload([(self._model, self.null_clusters)], rows, len(self.columns), iteration)

    def cost(self, profile: Profile) -> Cost:
        workload, columns = self._workload(profile.rows), len(self.columns)
        null, alternative = (
            workload.iteration(self._model, count, profile.rows)
            for count in (self.null_clusters, self._clusters)
        )
        ratio = effort.ratio_seconds(null * (self.null_clusters > 1), alternative, self.starts)
        starts = workload.default_starts()
        searching = workload.seconds(starts, profile.rows) * (self.null_clusters > 1)
        known = 4e-6 * profile.rows * (self.mean is not None)
        replicate = ratio if self.null == "bootstrap" else 1.5e-6
        return Cost(
            seconds=searching + known + ratio + self._replicates * replicate,
            memory=workload.memory(3 * columns**2 * self._clusters, self.starts)
            + 40.0 * self._replicates,
            remedy="Lower 'replicates' or 'starts'.",
        )

    def check(self, data: Dataset) -> Cloud:
        larger = GaussianMixture(
            columns=self.columns, models=[self._model], clusters=self._clusters
        )
        return larger.check(data)

    def run(self, inputs: Cloud, seed: int, runner: Runner) -> MixtureTestReport:
        repeats = runner.once(partial(find_repeats, inputs.points))
        if (kept := repeats.originals) is not None:
            inputs = replace(
                inputs,
                points=inputs.points[kept],
                weights=inputs.weights[kept],
                rows=inputs.rows[kept],
                rows_dropped=inputs.rows_dropped + len(inputs.rows) - len(kept),
                notices=inputs.notices + repeats.notices("The test uses each once."),
            )
        test = self._test(inputs, Repeats(repeats.distinct), seed, runner)
        if not len(test.simulated):
            detail = (
                "The null hypothesis could not be fitted to any replicate, so there is no p-value. "
                f"{collapse_advice('null_clusters')}"
            )
            raise InputError("degenerate_fit", detail, parameter="null_clusters")
        return MixtureTestReport(
            cloud=inputs,
            covariances=self._model,
            null_clusters=self.null_clusters,
            clusters=self._clusters,
            test=test,
        )

    def _test(self, cloud: Cloud, repeats: Repeats, seed: int, runner: Runner) -> RatioTest:
        from engine.clustering.mixtures import garel
        from engine.clustering.mixtures.bootstrap import bootstrap_test
        from engine.clustering.mixtures.normal import Normals
        from engine.clustering.mixtures.search import fit_candidates

        if self.mean is not None and self.deviation:
            with np.errstate(over="ignore"):
                standard = (cloud.units.values(cloud.points)[:, 0] - self.mean) / self.deviation
            return garel.known_null_test(standard, self._replicates, seed, runner)
        family = Normals.of(cloud.points, cloud.weights, cloud.units.scale, repeats, runner)
        if self.null == "gaussian_process":
            return garel.limit_test(
                family, self._model, self.starts, self._replicates, seed, runner
            )
        workload = self._workload(len(cloud.rows))
        search = partial(fit_candidates, family, workload.keys, workload.default_starts(), seed)
        with runner.part(0.05):
            null = ranked(runner.once(partial(search, runner)), "null_clusters")[0]
        return bootstrap_test(
            family,
            null,
            self._clusters,
            starts=self.starts,
            replicates=self._replicates,
            seed=seed,
            runner=runner,
        )
