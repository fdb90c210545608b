"""The report and the stored model of a normal mixture."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from engine.clustering.charts import cloud_chart
from engine.clustering.inputs import Cloud, Units
from engine.clustering.mixtures.layout import Components, covariances, tiled
from engine.clustering.mixtures.models import Likelihood, Model, describe, normal_rules
from engine.clustering.mixtures.report import (
    MixtureModel,
    MixtureReport,
    MixtureSummary,
    memberships,
)
from engine.clustering.mixtures.results import Outcome, collapse_advice
from engine.core.arrays import Matrix
from engine.core.charts import Chart, thinned
from engine.core.dataset import Dataset
from engine.core.errors import quoted
from engine.core.profile import ColumnType
from engine.core.report import Columns, Notice, chart, counted, table

_HEAP, _LEAST_HEAP, _ROWS_SEEN = 0.2, 10, 2000


class NormalSummary(MixtureSummary):
    model: Model
    """The chosen covariances: equal or varying in volume, shape and orientation."""
    likelihood: Likelihood
    """The likelihood that was maximised."""
    noise_proportion: float | None
    """The estimated share of noise; null without `noise`."""


class NormalModel(MixtureModel):
    units: Units

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.units.needs()

    def check(self, data: Dataset) -> None:
        data.numbers(self.units.columns)

    def predict(self, data: Dataset) -> Columns:
        points = self.units.bounded_points(data)
        return memberships(_posteriors(points, self.components), np.array(self.numbers))


@dataclass(frozen=True, eq=False, kw_only=True)
class NormalReport(MixtureReport):
    cloud: Cloud
    likelihood: Likelihood
    collapsed: bool  # every candidate that was asked for did, so that one cluster stands in

    def summary(self) -> NormalSummary:
        noisy = math.isfinite(self.fit.components.offsets[-1])
        return NormalSummary(
            **self.common_summary(),
            model=cast(Model, self.best.model),
            likelihood=self.likelihood,
            noise_proportion=self.fit.moments[-1, 0] if noisy else None,
        )

    def headline(self) -> str:
        best, noise = self.best, int((self.memberships()["cluster"] == 0).sum())
        kind = describe(best.model, best.clusters, len(self.cloud.units.columns))
        lead = "The best fit has" if len(self.candidates) > 1 else "Fitted"
        lead = "Every candidate collapsed, which leaves" if self.collapsed else lead
        rest = f", with {counted(noise, 'row')} left as noise" if noise else ""
        return f"{lead} {kind} ({best.model}, BIC {best.bic:,.1f}){rest}."

    def warnings(self) -> list[Notice]:
        notices = super().warnings()
        if self.collapsed:
            notices.append(Notice(code="degenerate_fit", detail=collapse_advice("clusters")))
        return notices + (heap_notices(self.cloud) if self.best.clusters > 1 else [])

    def model(self) -> NormalModel:
        return NormalModel(**self.stored(), units=self.cloud.units)

    def candidate_names(self, candidates: list[Outcome]) -> list[str]:
        return [each.model for each in candidates]

    @table("means")
    def means_table(self) -> Columns:
        """Each cluster's mean and standard deviation in each column."""
        units, spread = self.cloud.units, self._covariances
        means = units.values(self.fit.components.centres[self.order, : len(units.columns)])
        variances = spread if spread.ndim == 2 else spread.diagonal(axis1=1, axis2=2)
        return {
            "cluster": np.arange(1, len(means) + 1).repeat(len(units.columns)),
            "column": units.columns * len(means),
            "mean": means.ravel(),
            "deviation": (np.sqrt(variances) * units.scale).ravel(),
        }

    @table("covariances")
    def covariances_table(self) -> Columns:
        """Each cluster's covariances, each pair once; only the variances for a diagonal model."""
        names, scale = np.array(self.cloud.units.columns), np.array(self.cloud.units.scale)
        spread = self._covariances
        if spread.ndim == 2:
            first = second = np.arange(len(names))
            values = variances = spread
        else:
            first, second = np.triu_indices(len(names))
            values, variances = spread[:, first, second], spread.diagonal(axis1=1, axis2=2)
        with np.errstate(over="ignore"):
            covariance = values * scale[first] * scale[second]
        return {
            "cluster": np.arange(1, len(spread) + 1).repeat(len(first)),
            "first": np.tile(names[first], len(spread)),
            "second": np.tile(names[second], len(spread)),
            "covariance": np.where(np.isinf(covariance), np.nan, covariance).ravel(),
            "correlation": (values / np.sqrt(variances[:, first] * variances[:, second])).ravel(),
        }

    @chart("clusters")
    def clusters_chart(self) -> Chart:
        """The rows by cluster; on the principal plane if there are more than two columns."""
        return cloud_chart(self.cloud, self.memberships()["cluster"])

    def _score(self) -> Matrix:
        return _posteriors(self.cloud.points, self.fit.components)

    @cached_property
    def _covariances(self) -> Matrix:
        return covariances(self.fit.components)[self.order]


def heap_notices(cloud: Cloud) -> list[Notice]:
    """Name the columns in which many rows have one value, as no normal mixture's would."""
    some = cloud.points[thinned(len(cloud.points), _ROWS_SEEN)]
    heaped = [
        name
        for name, values in zip(cloud.units.columns, some.T, strict=True)
        if np.unique_counts(values).counts.max() >= max(_HEAP * len(some), _LEAST_HEAP)
    ]
    detail = (
        f"A fifth or more of the rows share one value in {quoted(heaped)}, and clusters may only "
        "mirror that. For ratings or codes use 'latent_classes'."
    )
    return [Notice(code="heaped_column", detail=detail)] if heaped else []


def _posteriors(points: Matrix, components: Components) -> Matrix:
    from engine.clustering.mixtures.em import posteriors

    # Scoring needs to know only whether the factors are full, and whether there is noise.
    model = "VVI" if components.factors.shape[2] == 1 else "VEV"
    rules = normal_rules(model, np.zeros(points.shape[1]), "mixture", components.offsets[-1])
    return posteriors(tiled(points, np.ones(len(points))), rules, components)
