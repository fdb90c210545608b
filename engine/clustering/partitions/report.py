"""What every partition reports."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.clustering.charts import cloud_chart, criterion_chart, plane_chart
from engine.clustering.inputs import Cloud
from engine.clustering.partitions.choice import Choice
from engine.clustering.partitions.models import Classifier, CloudClassifier, Scores
from engine.clustering.report import ClusteringReport, centres_columns
from engine.core.arrays import Matrix
from engine.core.charts import Chart
from engine.core.report import Columns, Notice, RowCounts, chart, counted, table

_INDEX_TITLES = {"calinski_harabasz": "Calinski-Harabasz index", "bic": "BIC"}


class PartitionSummary(RowCounts):
    clusters: int
    sizes: list[int]
    exact: bool
    """Whether the partition is proved to be the best."""
    starts: int
    starts_reaching_best: int
    converged: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionReport[Rule: Classifier](ClusteringReport):
    rows_dropped: int
    notices: list[Notice]
    choice: Choice[Any]
    rule: Rule
    scores: Scores

    def memberships(self) -> Columns:
        return self.scores

    @property
    def clusters(self) -> int:
        return int(self.scores["cluster"].max())

    def common_summary(self) -> dict[str, Any]:
        found = self.choice.best.found
        return {
            "rows_used": len(self.rows),
            "rows_dropped": self.rows_dropped,
            "clusters": self.clusters,
            "sizes": np.bincount(self.scores["cluster"])[1:].tolist(),
            "exact": found.fit.exact,
            "starts": found.starts,
            "starts_reaching_best": found.reached,
            "converged": found.fit.converged,
        }

    def subject(self) -> str:
        """The clusters, as a headline begins."""
        tried = len(self.choice.trials)
        chosen = f" (the best of {tried} numbers tried)" if tried > 1 else ""
        return counted(self.clusters, "cluster") + chosen

    def warnings(self) -> list[Notice]:
        best, trials = self.choice.best, self.choice.trials
        findings = {
            "fewer_clusters": (
                self.clusters < best.clusters,
                f"The criterion tells only {self.clusters} of the {best.clusters} clusters apart.",
            ),
            "best_reached_once": (
                best.found.reached == 1 < best.found.starts and best.clusters > 1,
                "Only one start reached this partition; more 'starts' may find a better one.",
            ),
            "not_converged": (
                not best.found.fit.converged,
                "The clusters were still changing at the last step; try fewer 'clusters'.",
            ),
            "largest_number_chosen": (
                len(trials) > 2 and best.clusters == self.choice.asked[-1],
                "The largest number of clusters tried was chosen: there may be more, or none.",
            ),
        }
        return self.notices + [
            Notice(code=code, detail=detail) for code, (holds, detail) in findings.items() if holds
        ]

    @table("candidates")
    def candidates_table(self) -> Columns:
        """Each number of clusters asked for: its status, its criterion and the index that chose."""
        trials, choice = self.choice.trials, self.choice
        skipped = [None] * (len(choice.asked) - len(trials))
        return {
            "clusters": choice.asked,
            "status": ["degenerate" if trial.degenerate else "fitted" for trial in trials]
            + ["too_few_distinct_rows"] * len(skipped),
            choice.criterion: [trial.criterion for trial in trials] + skipped,
            choice.index: np.array([trial.finite_score for trial in trials] + skipped, float),
            "starts_reaching_best": [trial.found.reached for trial in trials] + skipped,
        }

    @chart("criterion")
    def choice_chart(self) -> Chart | None:
        """The index that chose the number of clusters, if there was a choice."""
        trials = self.choice.trials
        return criterion_chart(
            [trial.clusters for trial in trials],
            [trial.score for trial in trials],
            _INDEX_TITLES[self.choice.index],
            trials.index(self.choice.best),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class CloudReport[CloudRule: CloudClassifier](PartitionReport[CloudRule]):
    cloud: Cloud

    def centres(self) -> Matrix:
        return self.rule.units.values(self.rule.centres[self.rule.order(self.scores["cluster"])])

    @table("centers")
    def centres_table(self) -> Columns:
        """Each cluster's mean, in the data's own units."""
        return centres_columns(self.centres(), self.cloud.units.columns)

    @chart("clusters")
    def clusters_chart(self) -> Chart:
        """The rows by cluster: on one or two columns, or on the principal plane of more."""
        return cloud_chart(self.cloud, self.scores["cluster"])


def cloud_fields(cloud: Cloud, rule: CloudClassifier, labels: Any = None) -> dict[str, Any]:
    """The fields of a `CloudReport`, but for `choice`."""
    rule, scores = rule.numbered(cloud.points, cloud.weights, labels)
    shared = {name: getattr(cloud, name) for name in ("rows", "weights", "rows_dropped", "notices")}
    return {"cloud": cloud, "rule": rule, "scores": scores, **shared}


def scores_columns(report: PartitionReport[Any]) -> dict[str, Any]:
    dimensions = {name: each for name, each in report.scores.items() if name.startswith("dim")}
    return {"row": report.rows, **dimensions}


def scores_chart(report: PartitionReport[Any]) -> Chart:
    rows, *dimensions = scores_columns(report).values()
    titles = ["Dimension 1", "Dimension 2"]
    return plane_chart(np.column_stack(dimensions[:2]), report.scores["cluster"], rows, titles)
