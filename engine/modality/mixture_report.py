"""The report of the test of a mixture's number of components."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.clustering.inputs import Cloud
from engine.clustering.mixtures.models import Model
from engine.clustering.mixtures.report import ratio_chart
from engine.clustering.mixtures.results import Outcome, RatioTest
from engine.core.charts import Chart
from engine.core.report import (
    Columns,
    Notice,
    Report,
    RowCounts,
    chart,
    counted,
    format_p_value,
    table,
)
from engine.modality.reporting import LEVEL

Null = Literal["bootstrap", "gaussian_process"]


class MixtureTestSummary(RowCounts):
    statistic: float
    """Twice the log of the ratio of the two hypotheses' highest likelihoods."""
    p_value: float
    monte_carlo_error: float
    """The standard error of the p-value that comes of drawing only so many replicates."""
    replicates: int
    """Those in which the null hypothesis could be fitted."""
    model: Model
    """The covariances: equal or varying in volume, shape and orientation."""
    null_clusters: int
    """The number of clusters under the null hypothesis."""
    clusters: int
    null_log_likelihood: float | None
    """Null where `mean` and `deviation` are given, as is the next."""
    log_likelihood: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class MixtureTestReport(Report):
    cloud: Cloud
    covariances: Model
    null_clusters: int
    clusters: int
    test: RatioTest

    def summary(self) -> MixtureTestSummary:
        test = self.test
        return MixtureTestSummary(
            rows_used=len(self.cloud.rows),
            rows_dropped=self.cloud.rows_dropped,
            statistic=test.statistic,
            p_value=test.p_value,
            monte_carlo_error=test.monte_carlo_error,
            replicates=len(test.simulated),
            model=self.covariances,
            null_clusters=self.null_clusters,
            clusters=self.clusters,
            null_log_likelihood=test.null.log_likelihood if test.null else None,
            log_likelihood=test.null.log_likelihood + test.statistic / 2 if test.null else None,
        )

    def headline(self) -> str:
        better = "significantly" if self.test.p_value <= LEVEL else "not significantly"
        return (
            f"{counted(self.clusters, 'normal component')} fit {better} better than "
            f"{self.null_clusters} ({format_p_value(self.test.p_value)})."
        )

    def warnings(self) -> list[Notice]:
        if self.test.alternative is None or self.test.alternative.fit:
            return self.cloud.notices
        detail = (
            f"Every fit of {self.clusters} components collapsed onto a few rows or onto repeated "
            "values, so the p-value is 1. Try a 'model' with equal covariances, such as EEE."
        )
        return [*self.cloud.notices, Notice(code="degenerate_alternative", detail=detail)]

    @table("fits")
    def fits_table(self) -> Columns | None:
        """The fit under each hypothesis."""
        fits: list[Outcome] = [each for each in (self.test.null, self.test.alternative) if each]
        fields = ("clusters", "log_likelihood", "parameters", "bic", "status")
        return {name: [getattr(each, name) for each in fits] for name in fields} if fits else None

    @table("replicates")
    def replicates_table(self) -> Columns:
        """The statistic of each replicate."""
        simulated = self.test.simulated
        return {"replicate": np.arange(1, len(simulated) + 1), "statistic": simulated}

    @chart("null_distribution")
    def null_distribution(self) -> Chart:
        """The statistic under the null hypothesis, and its observed value."""
        return ratio_chart(self.test)
