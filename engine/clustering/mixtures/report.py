"""What the reports of normal mixtures and of latent classes share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from engine.clustering.charts import criterion_chart
from engine.clustering.mixtures.layout import Components, Fit
from engine.clustering.mixtures.results import Outcome, RatioTest
from engine.clustering.report import NOISE, ClusteringReport, numbering
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import Chart, null_chart
from engine.core.model import FittedModel
from engine.core.report import Columns, Notice, RowCounts, chart, counted, notices_of, table


class MixtureSummary(RowCounts):
    clusters: int
    log_likelihood: float
    parameters: int
    bic: float
    """-2 log L + parameters log n. Lower is better."""
    entropy: float | None
    """One less the posteriors' entropy over its largest value: 1 if every row's cluster is
    certain, 0 if the rows tell nothing of it. Null for one cluster."""
    proportions: list[float]
    """Each cluster's estimated share of the population."""
    starts: int
    starts_reaching_best: int
    restarts: int
    """Further runs for the chosen candidate, from the best fits so far."""
    restarts_reaching_best: int
    """Those of them that ended as well as the best."""
    converged: bool


class MixtureModel(FittedModel):
    data_columns: ClassVar[list[str]] = ["cluster"]

    offsets: np.ndarray[Any, Any]
    centres: np.ndarray[Any, Any]
    factors: np.ndarray[Any, Any]
    numbers: list[int]  # of each component, and then 0 for the noise

    @property
    def components(self) -> Components:
        return Components(
            self.offsets, self.centres, self.factors, np.zeros((0, 0, 0)), np.zeros(0)
        )


def memberships(posteriors: Matrix, numbers: IntVector) -> Columns:
    numbers = numbers[: posteriors.shape[1]]
    return {
        "cluster": numbers[posteriors.argmax(axis=1)],
        "probability": posteriors.max(axis=1),
        **{f"probability_{numbers[index]}": posteriors[:, index] for index in numbers.argsort()},
    }


@dataclass(frozen=True, eq=False, kw_only=True)
class MixtureReport(ClusteringReport):
    rows_dropped: int
    notices: list[Notice]
    candidates: list[Outcome]  # ranked

    @abstractmethod
    def _score(self) -> Matrix:
        """The rows' posteriors, as the stored model would give them."""

    def memberships(self) -> Columns:
        return self._memberships

    def cluster_details(self) -> Columns:
        present = np.flatnonzero(np.bincount(self._memberships["cluster"]))
        return {"proportion": self.fit.moments[self.numbers.argsort()[present], 0]}

    def warnings(self) -> list[Notice]:
        best, notices = self.best, list(self.notices)
        counts = {each.clusters for each in self.candidates}
        findings = {
            "not_converged": best.status == "not_converged"
            and "EM was still gaining when it stopped, as it does when clusters overlap heavily.",
            "best_reached_once": best.fresh.reached + best.restarted.reached == 1
            and best.restarted.made
            and "Only one start reached the best fit, so there may be a better; raise 'starts'.",
            "largest_number_chosen": len(counts) > 1
            and best.clusters == max(counts)
            and "The most clusters tried fit best; add larger numbers to 'clusters'.",
            "tiny_cluster": best.clusters > 1
            and np.bincount(self._memberships["cluster"], minlength=best.clusters + 1)[1:].min() < 2
            and "A cluster has one row or none; it may only mark an outlier, or repeat another.",
            "unfitted_candidates": (lost := sum(not each.fit for each in self.candidates))
            and f"{counted(lost, 'candidate')} of {len(self.candidates)} could not be fitted; "
            "table 'candidates' says why.",
        }
        return notices + notices_of(findings)

    def common_summary(self) -> dict[str, Any]:
        best, posteriors = self.best, self._posteriors
        entropy = None
        if posteriors.shape[1] > 1:
            each = sum(-column * np.log(np.maximum(column, 1e-300)) for column in posteriors.T)
            entropy = 1 - np.average(each, weights=self.weights) / np.log(posteriors.shape[1])
        return {
            "rows_used": len(self.rows),
            "rows_dropped": self.rows_dropped,
            "clusters": best.clusters,
            "log_likelihood": best.log_likelihood,
            "parameters": best.parameters,
            "bic": best.bic,
            "entropy": entropy,
            "proportions": self.fit.moments[self.order, 0].tolist(),
            **best.runs(),
            "converged": best.status == "fitted",
        }

    def stored(self) -> dict[str, Any]:
        """The fields of a `MixtureModel`."""
        offsets, centres, factors, *_ = self.fit.components
        numbers = self.numbers.tolist()
        return {"offsets": offsets, "centres": centres, "factors": factors, "numbers": numbers}

    def candidate_names(self, candidates: list[Outcome]) -> list[str] | None:
        """Their models, where there is a choice of them."""
        return None

    @table("candidates")
    def candidates_table(self) -> Columns:
        """Every candidate by rising `score`. That is `bic`, with a further charge for copied rows
        or a fixed partition. `status` is `fitted`, `not_converged`, `degenerate` (a component
        collapsed from every start) or `too_few_rows`; the last two are never chosen."""
        names = self.candidate_names(self.candidates)
        fields = ("clusters", "log_likelihood", "parameters", "bic", "score", "status")
        return {
            **({"model": names} if names else {}),
            **{name: [getattr(each, name) for each in self.candidates] for name in fields},
            **{name: [each.runs()[name] for each in self.candidates] for name in self.best.runs()},
        }

    @chart("bic")
    def bic_chart(self) -> Chart | None:
        """BIC by number of clusters, with the chosen candidate ringed. Lower is better."""
        fitted = [each for each in self.candidates if each.fit]
        counts, values = [each.clusters for each in fitted], [each.score for each in fitted]
        title = "BIC" if np.isclose(self.best.score, self.best.bic) else "Adjusted BIC"
        return criterion_chart(counts, values, title, 0, self.candidate_names(fitted))

    @property
    def best(self) -> Outcome:
        return self.candidates[0]

    @property
    def fit(self) -> Fit:
        assert self.best.fit
        return self.best.fit

    @cached_property
    def numbers(self) -> IntVector:
        labels, clusters = self._posteriors.argmax(axis=1), self.best.clusters
        return numbering(np.where(labels < clusters, labels, NOISE), clusters, self.weights)

    @property
    def order(self) -> IntVector:
        """The components, by their public numbers."""
        return self.numbers[:-1].argsort()

    @cached_property
    def _posteriors(self) -> Matrix:
        return self._score()

    @cached_property
    def _memberships(self) -> Columns:
        return memberships(self._posteriors, self.numbers)


def ratio_chart(test: RatioTest) -> Chart:
    return null_chart(test.simulated, test.statistic, "Twice the log of the likelihood ratio")
