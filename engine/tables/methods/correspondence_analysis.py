"""Correspondence analysis."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from engine.clustering.hierarchy.tree import ward_seconds
from engine.components.declarations import Dimensions
from engine.components.inputs import set_aside
from engine.core.arrays import BoolVector
from engine.core.dataset import Dataset
from engine.core.errors import InputError, suggestion
from engine.core.maps import drawing_seconds
from engine.core.method import About, Cost, Example, other_dataset
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.tables.correspondence import correspondence, decomposition_seconds
from engine.tables.correspondence_report import CorrespondenceReport, Simulation
from engine.tables.counts import Counts, TableMethod, common_columns, laid_out

_RANKS = 10  # of each simulated statistic
_SUFFIX = " ({})"


class Inputs(NamedTuple):
    counts: Counts
    extra_rows: Counts
    extra_columns: Counts


class CorrespondenceAnalysis(TableMethod):
    """Maps the rows and columns of a table of counts, so that rows with like profiles lie
    together, in the direction of the columns that they favour."""

    about: ClassVar[About] = About(
        name="correspondence_analysis",
        title="Correspondence analysis",
        question="Which rows of my table go with which columns?",
        sources=["Greenacre and Clavel, sections 2.1 and 2.2", "Lebart and Mirkin, section 3"],
        example=Example("author"),
    )

    dimensions: Dimensions = 5
    supplementary_rows: list[str | int] = Field(default_factory=list)
    """The labels of rows to place on the axes without shaping them."""
    supplementary_columns: list[str | int] = Field(default_factory=list)
    """Likewise for columns."""
    stack: list[str] = other_dataset(
        "More tables with the same columns, to go beneath this one. Each row's label then ends in "
        "its table's number.",
        [],
    )
    replicates: int = Field(default=0, ge=0, le=1_000_000)
    """Independent tables to draw, for the eigenvalues and Ward's indices that chance gives."""

    def cost(self, profile: Profile) -> Cost:
        rows, columns = self.shape(profile)
        rows *= 1 + len(self.stack)
        placed = (rows + columns) * min(self.dimensions, rows, columns)
        seconds = 5e-3 + decomposition_seconds(rows, columns) + 1.5e-7 * placed
        seconds += drawing_seconds(rows) + drawing_seconds(columns)
        if self.replicates:
            seconds += (self.replicates + 1) * _replicate_seconds(rows, columns)
        return self.table_cost(
            profile,
            seconds,
            8 * rows * columns + 3 * placed + 100 * self.replicates,
            "Lower 'replicates', or use a table with fewer rows and columns.",
        )

    def check(self, data: Dataset) -> Inputs:
        tables = [self.counts(each) for each in (data, *(data.linked[id] for id in self.stack))]
        plain_labels = [label for table in tables for label in table.row_labels]
        whole = _stacked(tables) if self.stack else tables[0]
        rows = _marked(
            self.supplementary_rows, "supplementary_rows", whole.row_labels, plain_labels
        )
        columns = _marked(self.supplementary_columns, "supplementary_columns", whole.column_labels)
        active = whole.part(~rows, ~columns)
        counts = active.without_empty()
        if self.replicates and not counts.is_sample:
            detail = "'replicates' needs counts, and this table holds other amounts; set it to 0."
            raise InputError("not_a_count", detail, parameter="replicates")
        used_rows, used_columns = ~rows, ~columns
        used_rows[~rows], used_columns[~columns] = active.occupied()
        extras, empty = [], []
        for extra in whole.part(rows, used_columns), whole.part(used_rows, columns).transposed():
            occupied = extra.values.sum(axis=1) > 0
            empty += np.array(extra.row_labels, dtype=object)[~occupied].tolist()
            extras.append(extra.part(occupied, np.ones(len(extra.column_labels), dtype=np.bool_)))
        notices = set_aside("empty_supplementary", "empty supplementary points", empty)
        return Inputs(replace(counts, notices=counts.notices + notices), *extras)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> CorrespondenceReport:
        values, simulation = inputs.counts.values, None
        if self.replicates:
            from engine.tables.independence import independent_statistics, largest_statistics

            seconds = _replicate_seconds(*values.shape)
            simulation = Simulation(
                runner.once(partial(largest_statistics, values, _RANKS)),
                independent_statistics(
                    values, _RANKS, self.replicates, seed, runner, seconds=seconds
                ),
            )
        return CorrespondenceReport(
            **inputs._asdict(),
            row_column=self.row_column,
            first_suffix=_SUFFIX.format(1) if self.stack else "",
            found=correspondence(values, self.dimensions),
            simulation=simulation,
        )


def _replicate_seconds(rows: float, columns: float) -> float:
    trees = ward_seconds(rows, columns) + ward_seconds(columns, rows)
    return decomposition_seconds(rows, columns) + trees + 5e-8 * rows * columns


def _stacked(tables: Sequence[Counts]) -> Counts:
    columns = common_columns(tables, "stack")
    return Counts(
        values=np.vstack([laid_out(table, None, columns).values for table in tables]),
        row_labels=[
            label + _SUFFIX.format(number)
            for number, table in enumerate(tables, start=1)
            for label in table.row_labels
        ],
        column_labels=columns,
        rows=None,
        records=sum(table.records or 0 for table in tables) or None,
        rows_dropped=sum(table.rows_dropped for table in tables),
        notices=list(dict.fromkeys(notice for table in tables for notice in table.notices)),
    )


def _marked(wanted: Sequence[str | int], parameter: str, *namings: list[str]) -> BoolVector:
    """The lines that go by a `wanted` label in any of the `namings`."""
    marked = np.zeros(len(namings[0]), dtype=np.bool_)
    for label in map(str, wanted):
        if not (found := (np.array(namings, dtype=object) == label).any(axis=0)).any():
            detail = f"The table has no '{label}'. {suggestion(label, namings[0])}"
            raise InputError("unknown_label", detail, parameter=parameter)
        marked |= found
    return marked
