"""Stored fits, and the analysis that applies one to new rows."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self, get_type_hints

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from engine.core.codec import decode, encode
from engine.core.columns import ColumnParameter, usable
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Cost, Method
from engine.core.profile import ColumnType, Profile
from engine.core.report import Columns, Report, RowCounts, counted, table
from engine.core.runner import Runner


class FittedModel(BaseModel):
    """Plain fields and arrays, stored without any class name so that code is free to move.

    A change of fields raises `version`, and the class then has to read the older ones too.
    """

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    version: int = 1

    @abstractmethod
    def needs(self) -> dict[str, list[ColumnType]]:
        """The columns that new rows must have, with the types that each may be."""

    def check(self, data: Dataset) -> None:
        """Raise `InputError` for rows that cannot be scored, such as an unseen category."""

    @abstractmethod
    def predict(self, data: Dataset) -> Columns:
        """A value per row in each column. The rows are complete and have passed `check`."""


def store_model(model: FittedModel) -> bytes:
    return encode(model.model_dump())


def load_model(method: type[Method], content: bytes) -> FittedModel:
    return get_type_hints(method.report_type().model)["return"].model_validate(decode(content))


def has_model(method: type[Method]) -> bool:
    return method.report_type().model is not Report.model


@dataclass(frozen=True, eq=False)
class PredictionReport(Report):
    every_row: Dataset
    scored: Dataset
    predictions: Columns

    def summary(self) -> RowCounts:
        return RowCounts(rows_used=len(self.scored), rows_dropped=self.scored.rows_dropped)

    def headline(self) -> str:
        dropped = self.scored.rows_dropped
        incomplete = f"; {counted(dropped, 'row')} had missing values" if dropped else ""
        return f"Predicted {counted(len(self.scored), 'row')}{incomplete}."

    @table("predictions")
    def predictions_table(self) -> Columns:
        """A line for every row given, empty where a value that the fit needs was missing."""
        rows = self.every_row.rows
        positions = pa.compute.index_in(rows, value_set=pa.array(self.scored.rows))
        aligned = {name: pa.array(part).take(positions) for name, part in self.predictions.items()}
        return {"row": rows, **aligned}


@dataclass(frozen=True)
class Prediction:
    name: ClassVar[str] = "predict"

    model: FittedModel

    def resolved(self, profile: Profile) -> Self:
        for name, types in self.model.needs().items():
            try:
                column = profile.column(name)
                if column.distinct:
                    usable(column, ColumnParameter(name, types, many=False, automatic=False))
            except InputError as error:
                detail = f"The fit needs column '{name}'. {error.detail}"
                raise InputError(error.code, detail, column=name, row=error.row) from None
        return self

    def reads(self, profile: Profile) -> list[str]:
        # A fit that needs no column still needs to know how many rows there are.
        return [profile.column(name).name for name in self.model.needs()] or profile.names[:1]

    def cost(self, profile: Profile) -> Cost:
        cells = profile.rows * len(self.reads(profile))
        return Cost(seconds=1e-7 * cells, memory=32 * cells, remedy="Send fewer rows at a time.")

    def check(self, data: Dataset) -> tuple[Dataset, Dataset]:
        needed = {name: data.table[data.profile.column(name).name] for name in self.model.needs()}
        complete = replace(data, table=pa.table(needed)).complete(list(needed))
        self.model.check(complete)
        return data, complete

    def run(self, inputs: tuple[Dataset, Dataset], seed: int, runner: Runner) -> PredictionReport:
        every_row, complete = inputs
        return PredictionReport(every_row, complete, self.model.predict(complete))
