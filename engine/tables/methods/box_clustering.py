"""Boxes of rows and columns."""

from typing import ClassVar

from pydantic import Field

from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.tables.box_report import BoxReport
from engine.tables.boxes import find_boxes
from engine.tables.counts import Counts, TableMethod


class BoxClustering(TableMethod):
    """Finds, one after another, the sets of rows and columns that occur together much more or much
    less often than independence predicts. Boxes may overlap, and need not cover the table."""

    about: ClassVar[About] = About(
        name="box_clustering",
        title="Boxes of a table",
        question="Which groups of rows go with which groups of columns?",
        sources=["Lebart and Mirkin, section 2.2"],
        example=Example("author"),
    )

    boxes: int = Field(default=10, ge=1, le=1000)
    """How many to find."""

    def cost(self, profile: Profile) -> Cost:
        rows, columns = self.shape(profile)
        lines = rows + columns
        growing = lines * (2.5e-6 + 3e-10 * lines)
        return self.table_cost(
            profile,
            self.boxes * (growing + 1.2e-9 * rows * columns) + 2e-8 * rows * columns,
            8 * rows * columns + 3 * self.boxes * lines,
            "Lower 'boxes', or use a table with fewer rows and columns.",
        )

    def check(self, data: Dataset) -> Counts:
        return self.counts(data).without_empty()

    def run(self, inputs: Counts, seed: int, runner: Runner) -> BoxReport:
        return BoxReport(inputs, find_boxes(inputs.values, self.boxes))
