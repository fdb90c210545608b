"""The analysis of one or two transition tables."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from engine.components.declarations import Dimensions
from engine.components.inputs import set_aside
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example, other_dataset
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.tables.counts import Counts, TableMethod, common_columns, laid_out
from engine.tables.transition_report import TransitionReport
from engine.tables.transitions import transitions


class TransitionAnalysis(TableMethod):
    """Splits a square table of moves between categories into exchange, which is symmetric, and net
    flow, and maps each. Two tables are split into their average and their difference as well."""

    about: ClassVar[About] = About(
        name="transition_analysis",
        title="Transition tables",
        question="Which categories exchange members, and which way does the net flow run?",
        sources=["Greenacre and Clavel, sections 2.3 and 2.4"],
        example=Example(
            "transitions_grandparents_parents", {"second": "example:transitions_parents_students"}
        ),
    )

    second: str | None = other_dataset("Another table of the same categories, laid out alike.")
    dimensions: Dimensions = 10

    def cost(self, profile: Profile) -> Cost:
        side, tables = max(self.shape(profile)), 1 + bool(self.second)
        return self.table_cost(
            profile,
            2e-3 + 2e-4 * min(side, 80) + tables * (1.5e-7 * side**2 + 6e-10 * side**3),
            25 * tables * side**2,
            "Use a table with fewer categories.",
        )

    def check(self, data: Dataset) -> list[Counts]:
        datasets = [data, data.linked[self.second]] if self.second else [data]
        tables = [self.counts(each, square=True) for each in datasets]
        labels = common_columns(tables, "second")
        tables = [laid_out(table, labels, labels) for table in tables]
        occupied = np.any([side for table in tables for side in table.occupied()], axis=0)
        if occupied.sum() < 2 or not all(table.total for table in tables):
            detail = "Every table needs counts, and at least 2 categories have to occur in them."
            raise InputError("table_too_small", detail)
        empty = [label for label, kept in zip(labels, occupied, strict=True) if not kept]
        notices = list(dict.fromkeys(notice for table in tables for notice in table.notices))
        notices += set_aside("empty_level", "categories that never occur", empty)
        return [replace(table.part(occupied, occupied), notices=notices) for table in tables]

    def run(self, inputs: list[Counts], seed: int, runner: Runner) -> TransitionReport:
        found = transitions([table.values for table in inputs])
        return TransitionReport(counts=inputs[0], found=found, dimensions=self.dimensions)
