"""What the tests of one column's modes declare alike."""

from typing import NamedTuple

from pydantic import Field

from engine.core.arrays import Vector
from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Method
from engine.core.report import counted
from engine.modality.sample import Sample, tally

MOST_MODES = 100
MOST_REPLICATES = 10**9
_NARROWEST, _LARGEST = 1e-280, 1e280


class Column(NamedTuple):
    name: str
    sample: Sample
    rows_dropped: int


class ModesMethod(Method):
    column: str = one_column("The measurements.", "number", default="automatic")
    modes: int = Field(default=1, ge=1, le=MOST_MODES)
    """The null hypothesis is that the density has at most this many modes."""

    def _read(self, data: Dataset, most_modes: int, parameter: str = "modes") -> Column:
        data = data.complete([self.column], at_least=3)
        observations = data.vector(self.column)
        low, high = float(observations.min()), float(observations.max())
        if low == high:
            detail = f"Column '{self.column}' is {low:g} in every row; choose one that varies."
            raise InputError("constant_column", detail, parameter="column", column=self.column)
        if high - low < _NARROWEST or max(-low, high) > _LARGEST:
            raise InputError(
                "extreme_scale",
                f"Column '{self.column}' runs from {low:g} to {high:g}, too near the limits of "
                "floating point. Rescale it, or declare such values missing.",
                parameter="column",
                column=self.column,
            )
        column = Column(self.column, tally(observations), data.rows_dropped)
        self._need_distinct(column.sample.values, most_modes, parameter)
        return column

    def _need_distinct(self, values: Vector, modes: int, parameter: str) -> None:
        if len(values) <= modes:
            where = " inside the interval" if parameter == "interval" else ""
            raise InputError(
                "too_few_distinct_values",
                f"Column '{self.column}' has {counted(len(values), 'distinct value')}{where}, so "
                f"it cannot show more than {counted(modes, 'mode')}. "
                + ("Widen 'interval'." if where else f"Lower '{parameter}'."),
                parameter=parameter,
                column=self.column,
            )
