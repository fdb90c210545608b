"""A correspondence analysis as it is stored."""

from typing import ClassVar

import numpy as np

from engine.components.model import DIMENSIONS, require_dimensions
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.encoding import CategoryCoding
from engine.core.errors import InputError
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns
from engine.tables.correspondence import supplementary_points


class ProfileModel(FittedModel):
    """A new row of counts is placed by its profile; a new record, at its row of the table."""

    data_columns: ClassVar[list[str]] = DIMENSIONS

    columns: list[str]
    masses: np.ndarray
    coordinates: np.ndarray  # the columns' standard ones, or with `rows` the rows' principal ones
    rows: CategoryCoding | None
    blanks_are_zeros: bool = False

    def needs(self) -> dict[str, list[ColumnType]]:
        if self.rows:
            return {self.rows.name: ["category", "number", "date"]}
        return {name: ["number"] for name in self.columns}

    def required(self) -> list[str]:
        return [] if self.blanks_are_zeros else super().required()

    def check(self, data: Dataset) -> None:
        require_dimensions(self.coordinates)
        if self.rows:
            self.rows.codes(data)
        elif len(negative := np.argwhere(data.numbers(self.columns) < 0)):
            row, name = int(data.rows[negative[0, 0]]), self.columns[negative[0, 1]]
            detail = f"Column '{name}' has a negative count in row {row}; correct that cell."
            raise InputError("negative_count", detail, column=name, row=row)

    def predict(self, data: Dataset) -> Columns:
        if self.rows:
            return by_dimension(self.coordinates[self.rows.codes(data)])
        counts = np.nan_to_num(data.numbers(self.columns))
        return by_dimension(supplementary_points(counts, self.masses, self.coordinates).coordinates)
