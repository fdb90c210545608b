"""The few points that best stand for a distribution or a dataset."""

from collections.abc import Collection
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from engine.clustering.inputs import Cloud, CloudMethod, moments, require_distinct
from engine.clustering.partitions.declaration import STARTS, line_cost
from engine.clustering.partitions.distributions import (
    Distribution,
    MultivariateNormal,
    common_frame,
    components,
)
from engine.clustering.partitions.effort import NORMAL_DRAWS, default_starts, kmeans_effort
from engine.clustering.partitions.models import NearestCentre
from engine.clustering.partitions.principal_report import PrincipalPoints, PrincipalReport
from engine.clustering.report import CHART_BYTES, handling_seconds
from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner


class PrincipalPointsMethod(CloudMethod):
    """Finds the points with the least mean squared distance from a distribution, or from the rows
    of a dataset. On a line they are the global optimum, which need not be symmetric."""

    about: ClassVar[About] = About(
        name="principal_points",
        title="Principal points",
        question="Which few points, such as garment sizes, best stand for a whole distribution?",
        sources=["Bock, section 3", "Flury (1990)"],
        example=Example("stamps", {"points": 3}),
    )

    points: int = Field(default=2, ge=1, le=200)
    """How many."""
    distribution: Distribution | None = None
    """In place of a dataset: a name such as "norm"; a `name` with `params`; a list of those, each
    with a `weight`, for a mixture; or the `mean` and `covariance` of a multivariate normal."""
    starts: int | None = Field(default=None, ge=1, le=1_000_000, description=STARTS)

    @model_validator(mode="after")
    def _one_source_with_a_variance(self) -> Self:
        if self.distribution is not None and (self.columns or self.weights):
            raise ValueError("Give a 'distribution', or 'columns' and 'weights', but not both")
        if self.distribution is None or isinstance(self.distribution, MultivariateNormal):
            return self
        common_frame(parts := components(self.distribution))
        if heavy := [part.name for part in parts if not part.has_variance]:
            raise ValueError(f"This '{heavy[0]}' has no finite variance; choose lighter tails")
        return self

    def needs_dataset(self) -> bool:
        return self.distribution is None

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved) if self.needs_dataset() else self
        starts = self.starts or default_starts(*method._shape(profile))
        return method.model_copy(update={"starts": starts})

    def cost(self, profile: Profile) -> Cost:
        rows, columns = self._shape(profile)
        if columns == 1:
            return line_cost(rows, self.points + 8 * (not self.needs_dataset()), "points")
        return Cost(
            seconds=kmeans_effort(rows, columns, self.starts or 1).seconds([self.points])
            + handling_seconds(rows, columns),
            memory=CHART_BYTES + 8.0 * rows * (4 * columns + 14),
            remedy="Lower 'starts' or 'points'.",
        )

    def check(self, data: Dataset) -> Cloud | None:
        if not self.needs_dataset():
            return None
        cloud = self.cloud(data, standardize=False)
        require_distinct(cloud.points, self.points, "points")
        return cloud

    def run(self, cloud: Cloud | None, seed: int, runner: Runner) -> PrincipalReport:
        from engine.clustering.partitions.principal import line_points, normal_points

        if cloud:
            return self._of_rows(cloud, seed, runner)
        if isinstance(law := self.distribution, MultivariateNormal):
            mean, covariance = np.array(law.mean), np.array(law.covariance)
            found = normal_points(mean, covariance, self.points, self.starts or 1, seed, runner)
            names = [f"x{number + 1}" for number in range(len(mean))]
        else:
            assert law is not None
            found, names = line_points(components(law), self.points), ["x"]
        return PrincipalReport(found=found, rule=found.rule(names))

    def _of_rows(self, cloud: Cloud, seed: int, runner: Runner) -> PrincipalReport:
        from engine.clustering.partitions.kmeans import kmeans

        points, weights, scale = cloud.points, cloud.weights, cloud.units.scale[0]
        fit = kmeans(points, weights, [self.points], self.starts or 1, seed, runner)[0].fit
        rule = NearestCentre(units=cloud.units, centres=fit.model, unit=scale)
        rule, scores = rule.numbered(points, weights)
        masses = np.bincount(scores["cluster"], weights, self.points + 1)
        found = PrincipalPoints(
            centre=np.array(cloud.units.centre),
            scale=scale,
            points=fit.model,
            shares=masses[list(rule.numbers[:-1])] / cloud.size,
            within=fit.loss / cloud.size,
            total=float((moments(points, weights)[1] ** 2).sum()),
            exact=fit.exact,
        )
        return PrincipalReport(found=found, rule=rule, cloud=cloud, scores=scores)

    def _shape(self, profile: Profile) -> tuple[int, int]:
        """The rows and columns of the data, or of the nodes that stand for the distribution."""
        if self.distribution is None:
            return profile.rows, len(self.columns)
        if isinstance(self.distribution, MultivariateNormal):
            return NORMAL_DRAWS, len(self.distribution.mean)
        return 6000 * len(components(self.distribution)), 1
