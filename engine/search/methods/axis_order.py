"""The order of axes that shows a table's cluster structures."""

from collections.abc import Collection
from typing import ClassVar, NamedTuple, Self

from pydantic import Field

from engine.core.arrays import IntVector, Vector
from engine.core.columns import many_columns
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.search.axes.report import AxisOrderReport
from engine.search.axes.results import (
    LARGEST_EXACT,
    default_starts,
    exact_seconds,
    pair_seconds,
    split_seconds,
    start_seconds,
)

_FEWEST_ROWS = 6


class Inputs(NamedTuple):
    columns: list[Vector]
    rows: IntVector
    rows_dropped: int


class AxisOrder(Method):
    """Splits each column in two, groups the columns whose splits agree into cluster structures,
    sets the noise aside, and orders the axes of a parallel-coordinates plot to show them."""

    about: ClassVar[About] = About(
        name="axis_order",
        title="Order of axes",
        question="Which columns divide my rows into the same clusters, and which are noise?",
        sources=["Banks and Olszewski, section 3"],
        example=Example("banknote"),
    )

    columns: list[str] = many_columns("The axes to order.", "number")
    budget: int | None = Field(default=None, ge=1, le=1_000_000)
    """Starting orders to improve for each structure too large to order exactly (over 20 columns).
    By default 100, falling to 4 as a structure grows from 200 to 1,000 columns."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if len(method.columns) < 2:
            detail = (
                f"An order of axes needs at least 2 number columns; found {len(method.columns)}. "
                "Add columns, or test a single one with 'silverman_test'."
            )
            raise InputError("too_few_columns", detail, parameter="columns")
        return method

    def cost(self, profile: Profile) -> Cost:
        rows, columns = profile.rows, len(self.columns)
        solved = min(columns, LARGEST_EXACT)
        search = columns / solved * exact_seconds(solved)
        if columns > LARGEST_EXACT:
            search += (self.budget or default_starts(columns)) * start_seconds(columns)
        return Cost(
            seconds=3e-3
            + 5e-7 * min(rows, 1000)
            + 3 * columns * split_seconds(rows)
            + columns**2 * (pair_seconds(rows) / 2 + 2e-7)
            + search,
            memory=8.0 * (rows * (2 * columns + 6) + 12 * columns**2 + solved * 2**solved),
            remedy="Choose fewer 'columns', or lower 'budget'.",
        )

    def check(self, data: Dataset) -> Inputs:
        data = data.complete(self.columns, at_least=_FEWEST_ROWS)
        return Inputs([data.vector(name) for name in self.columns], data.rows, data.rows_dropped)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> AxisOrderReport:
        from engine.search.axes.arrangement import arrange_axes

        found = arrange_axes(inputs.columns, self.budget, seed, runner)
        return AxisOrderReport(names=self.columns, found=found, **inputs._asdict())
