"""Multidimensional scaling without the few cases or pairs that spoil the map."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from engine.core.arrays import BoolMatrix, IntVector, Matrix
from engine.core.columns import default_label, many_columns, one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.matrices import read_dissimilarities
from engine.core.matrix_labels import matrix_columns
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.report import counted
from engine.core.runner import Runner
from engine.search.scaling.effort import Effort
from engine.search.scaling.observations import Metric, Observations, read_observations
from engine.search.scaling.problem import evenly_droppable, linked_to_first, pose
from engine.search.scaling.report import ScalingReport


@dataclass(frozen=True, eq=False)
class Cases:
    source: Matrix | Observations
    labels: list[str]
    rows: IntVector
    rows_dropped: int = 0


class RobustMds(Method):
    """Draw a map from dissimilarities, leaving out the few cases or pairs that would distort it.

    Subsets are visited in the revolving-door order: all of them where that is quick, and otherwise
    within a budget.
    """

    about = About(
        name="robust_mds",
        title="Robust multidimensional scaling",
        question="What map fits these distances, and which cases or distances spoil it?",
        sources=["Banks and Olszewski, section 4"],
        example=Example("eurodist", {"exclude": 3}),
    )

    input: Literal["matrix", "observations"] = "matrix"
    """A `matrix` of dissimilarities, whole or one triangle, with empty cells where they are
    missing; or `observations`, a row for each case."""
    columns: list[str] = many_columns("With observations, the variables.", "number")
    label: str | None = one_column("With observations, what names the cases.", default="none")
    metric: Metric | None = None
    """With observations, the dissimilarity between two rows; `euclidean` by default."""
    standardize: bool = False
    """With observations, give every column a standard deviation of one first."""
    exclude: Literal["auto"] | Annotated[int, Field(ge=0)] = "auto"
    """How many to drop; 0 is plain scaling. `auto` drops what fits worse than clean data do."""
    unit: Literal["cases", "pairs"] = "cases"
    """Drop whole cases, or single dissimilarities."""
    scaling: Literal["metric", "ordinal"] = "metric"
    """Match the dissimilarities themselves, or only their order."""
    dimensions: int = Field(default=2, ge=1, le=100)
    """Of the map."""
    budget: int | None = Field(default=None, ge=1)
    """The subsets to evaluate; all are visited if there are no more than this. By default, all if
    that takes under half a minute, and otherwise a short search."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        if self.input == "matrix":
            for name in ("columns", "label", "metric", "standardize"):
                if getattr(self, name):
                    detail = f"'{name}' applies only to raw rows. Set 'input' to 'observations'."
                    raise InputError("needs_observations", detail, parameter=name)
            return self
        defaults = {
            "label": self.label or default_label(profile),
            "metric": self.metric or "euclidean",
        }
        return Method.resolved(self.model_copy(update=defaults), profile, reserved)

    def reads(self, profile: Profile) -> list[str]:
        return matrix_columns(profile) if self.input == "matrix" else super().reads(profile)

    def cost(self, profile: Profile) -> Cost:
        # A table that is not square is refused by `check`, with a better message.
        cases = min(profile.rows, len(profile.columns)) if self.input == "matrix" else profile.rows
        ordinal, by_pairs = self.scaling == "ordinal", self.unit == "pairs"
        effort = Effort(cases, math.comb(cases, 2), self.dimensions, ordinal, by_pairs)
        size = effort.elements // 3 if self.exclude == "auto" else self.exclude
        budget = self.budget or effort.default_budget(size, automatic=self.exclude == "auto")
        subsets = min(budget, effort.subsets(size))
        return Cost(
            seconds=2 * effort.seconds(subsets) + 1e-9 * effort.pairs * len(self.columns),
            memory=effort.memory,
            remedy="Lower 'budget', or leave it out." if self.budget else "Map fewer cases.",
        )

    def check(self, data: Dataset) -> Cases:
        if self.input == "observations":
            return self._check_observations(data)
        try:
            matrix = read_dissimilarities(data)
        except InputError as error:
            if error.code != "not_square":
                raise
            detail = f"{error.detail} If the rows are cases, set 'input' to 'observations'."
            raise InputError(error.code, detail, parameter="input") from None
        self._check_size(len(matrix.values))
        observed = ~np.isnan(matrix.values)
        _require_connected(observed, matrix.row_labels)
        self._require_variation(matrix.values)
        self._check_pairs(observed)
        return Cases(matrix.values, matrix.row_labels, matrix.rows)

    def run(self, inputs: Cases, seed: int, runner: Runner) -> ScalingReport:
        from engine.search.scaling.diagnostics import Diagnostics
        from engine.search.scaling.robust import robust_scaling

        source = inputs.source
        problem = pose(
            source.dissimilarities() if isinstance(source, Observations) else source,
            self.dimensions,
            ordinal=self.scaling == "ordinal",
            by_pairs=self.unit == "pairs",
        )
        exclude = None if self.exclude == "auto" else self.exclude
        scaling = robust_scaling(problem, exclude, budget=self.budget, seed=seed, runner=runner)
        return ScalingReport(
            scaling=scaling,
            diagnostics=Diagnostics(scaling, seed),
            labels=inputs.labels,
            rows=inputs.rows,
            rows_dropped=inputs.rows_dropped,
            automatic=exclude is None,
        )

    def _check_observations(self, data: Dataset) -> Cases:
        if not self.columns:
            detail = "Observations need at least one column of numbers; name one in 'columns'."
            raise InputError("no_suitable_column", detail, parameter="columns")
        complete = data.complete(self.columns, at_least=2)
        cases = len(complete)
        self._check_size(cases)
        self._check_pairs(np.broadcast_to(True, (cases, cases)))
        metric = self.metric or "euclidean"
        return Cases(
            read_observations(complete, self.columns, metric, self.standardize),
            data.take(np.flatnonzero(np.isin(data.rows, complete.rows))).labels(self.label),
            complete.rows,
            complete.rows_dropped,
        )

    def _check_size(self, cases: int) -> None:
        space = counted(self.dimensions, "dimension")
        if cases <= self.dimensions:
            detail = (
                f"A map in {space} needs at least {self.dimensions + 1} cases; found {cases}. "
                "Add cases or lower 'dimensions'."
            )
            raise InputError("too_few_cases", detail, parameter="dimensions")
        most = max(cases - self.dimensions - 2, 0)
        if self.unit == "cases" and self.exclude != "auto" and self.exclude > most:
            detail = (
                f"Fewer than {self.dimensions + 2} cases say nothing about the fit in {space}, "
                f"and there are {cases}. Set 'exclude' to at most {most}."
            )
            raise InputError("too_many_excluded", detail, parameter="exclude")

    def _check_pairs(self, observed: BoolMatrix) -> None:
        if self.unit == "pairs" and self.exclude != "auto" and self.exclude:
            most = len(evenly_droppable(observed, self.dimensions, self.exclude)[0])
            if most < self.exclude:
                detail = (
                    f"Every case must keep {self.dimensions + 1} of its dissimilarities. "
                    f"Set 'exclude' to at most {most}."
                )
                raise InputError("too_many_excluded", detail, parameter="exclude")

    def _require_variation(self, values: Matrix) -> None:
        largest = np.fmax.reduce(values, axis=None)
        if not largest:
            detail = "Every dissimilarity is zero, so there is nothing to map. Check the matrix."
            raise InputError("constant_dissimilarities", detail)
        # The diagonal's zeros are below any largest value.
        if self.scaling == "ordinal" and np.count_nonzero(values < largest) == len(values):
            detail = "All dissimilarities are equal, so they have no order. Use metric 'scaling'."
            raise InputError("constant_dissimilarities", detail, parameter="scaling")


def _require_connected(observed: BoolMatrix, labels: list[str]) -> None:
    linked = linked_to_first(observed)
    if not linked.all():
        fewer = linked if 2 * linked.sum() <= len(linked) else ~linked
        raise InputError(
            "disconnected_matrix",
            f"No dissimilarity joins {quoted(labels[case] for case in np.flatnonzero(fewer))} to "
            "the other cases, so they cannot share a map. Fill in some, or map them apart.",
        )
