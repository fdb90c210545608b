"""Contiguity analysis."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from engine.clustering.inputs import moments
from engine.components.contiguity_report import ContiguityReport
from engine.components.declarations import NumbersMethod
from engine.components.effort import neighbours_seconds, share_within, threshold_seconds
from engine.components.graphs import Edges, all_apart, nothing_joined, read_edges
from engine.components.inputs import Sample, read_groups, read_places, refuse_identifier
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.columns import many_columns, one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example, other_dataset
from engine.core.profile import Profile
from engine.core.runner import Runner

_NEIGHBOURS = 10
_STANDARD_RANGE = 3  # 3.5 gives evenly spread values variance 1, but correlated ones lie closer


class Inputs(NamedTuple):
    sample: Sample
    edges: Edges | None = None
    groups: IntVector | None = None
    places: Matrix | None = None
    distance: float = 0  # the threshold, in the places' units


class ContiguityAnalysis(NumbersMethod):
    """Finds the directions in which rows that a graph joins are most alike, compared with all
    rows. With nearest neighbours it shows clusters; with groups it is discriminant analysis."""

    about: ClassVar[About] = About(
        name="contiguity_analysis",
        title="Contiguity analysis",
        question="In which directions are neighbouring rows most alike?",
        sources=["Lebart and Mirkin, section 4.2"],
        example=Example("iris", {"supplementary": ["Species"]}),
    )

    neighbors: int | None = Field(default=None, ge=1, le=10_000)
    """Join each row to this many nearest rows. If no graph is named, 10, or a quarter of the rows
    if that is fewer."""
    threshold: float | None = Field(default=None, gt=0)
    """Join the rows that are no further apart than this."""
    coordinates: list[str] = many_columns(
        "Where distances are measured, in these columns' own units. By default in the "
        "standardised `columns`.",
        "number",
        default="none",
    )
    group: str | None = one_column("Join the rows of each group.", default="none")
    edges: str | None = other_dataset(
        "Join the rows named, by `label` or number, in this dataset's first two columns. A third "
        "may hold each edge's strength."
    )

    @model_validator(mode="after")
    def _one_graph(self) -> Self:
        if sum(map(bool, (self.neighbors, self.threshold, self.group, self.edges))) > 1:
            raise ValueError("Give only one of 'neighbors', 'threshold', 'group' and 'edges'.")
        if self.coordinates and (self.group or self.edges):
            raise ValueError("'coordinates' goes with 'neighbors' or 'threshold'; leave it out.")
        return self

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if self.neighbors or self.threshold or self.group or self.edges:
            return method
        count = min(_NEIGHBOURS, max(profile.rows // 4, 1))
        return method.model_copy(update={"neighbors": count})

    def cost(self, profile: Profile) -> Cost:
        cost, rows = super().cost(profile), profile.rows
        shape = rows, len(self.coordinates or self.columns), len(self.columns)
        each = 1.5e-8 * len(self.columns)
        if self.neighbors:
            each += neighbours_seconds(*shape, self.neighbors)
        elif self.threshold:
            axes = map(profile.column, self.coordinates)
            ranges = [(axis.maximum or 0) - (axis.minimum or 0) for axis in axes]
            share = share_within(self.threshold, ranges or [_STANDARD_RANGE] * len(self.columns))
            each += threshold_seconds(*shape, rows * share**0.85)  # rows crowd together
        return replace(
            cost,
            seconds=cost.seconds + rows * each,
            memory=cost.memory + 4e7 + 32.0 * rows * len(self.columns),
            remedy="Use fewer rows or 'neighbors', a lower 'threshold', or a few 'coordinates'.",
        )

    def check(self, data: Dataset) -> Inputs:
        also = [self.group] if self.group else self.coordinates
        sample = self.sample(data, self.columns, also=also)
        if self.edges:
            return Inputs(
                sample, read_edges(data.linked[self.edges], data, sample.data, self.label)
            )
        if self.group:
            refuse_identifier(data, self.group, most=data.profile.rows)
            return Inputs(sample, groups=read_groups(sample.data, self.group).codes)
        copies = self._copies(sample)
        if (self.neighbors or 0) >= copies.sum():
            detail = f"There are only {copies.sum():.0f} rows; lower 'neighbors'."
            raise InputError("too_few_rows", detail, parameter="neighbors")
        places = read_places(sample.data, self.coordinates or sample.numbers)
        centres, deviations = moments(places, sample.weights)
        distance = self.threshold or 0
        if self.coordinates:
            # A power of 2 rounds nothing, so points on a grid stay exactly at the threshold.
            unit = 2.0 ** np.frexp(deviations.max())[1]
            places, distance = places / unit, distance / unit
        else:
            places = (places - centres) / deviations
        if self.threshold and copies.max() == 1 and all_apart(places, distance):
            raise nothing_joined()
        return Inputs(sample, places=places, distance=distance)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> ContiguityReport:
        from engine.components import contiguity

        sample, edges, groups, places, distance = inputs
        graph: contiguity.Graph
        if edges:
            graph = partial(contiguity.of_edges, edges)
        elif groups is not None:
            graph = partial(contiguity.of_groups, groups)
        else:
            assert places is not None
            copies, count = self._copies(sample), self.neighbors
            if count:
                graph = partial(contiguity.of_neighbours, places, copies, count, runner=runner)
            else:
                graph = partial(contiguity.of_threshold, places, copies, distance, runner=runner)
        found = contiguity.contiguity_components(
            sample.variables, sample.masses, graph, self.dimensions
        )
        return ContiguityReport(sample=sample, fit=found.components, ratios=found.ratios)

    def _copies(self, sample: Sample) -> Vector:
        return sample.weights if self.weight_kind == "frequency" else np.ones(len(sample.weights))
