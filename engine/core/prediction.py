"""The analysis that applies a stored fit, and those upstream of it, to new rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, get_type_hints

import pyarrow as pa
import pyarrow.compute as pc

from engine.core.chaining import source_name
from engine.core.codec import decode
from engine.core.columns import ColumnParameter, usable
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Cost, Method
from engine.core.model import FittedModel
from engine.core.profile import ColumnType, Profile
from engine.core.report import ROW, Columns, Report, RowCounts, counted, table, to_arrow
from engine.core.runner import Runner

Needs = dict[str, list[ColumnType]]


def load_model(method: type[Method], content: bytes) -> FittedModel:
    return get_type_hints(method.report_type().model)["return"].model_validate(decode(content))


def has_model(method: type[Method]) -> bool:
    return method.report_type().model is not Report.model


class NoFit(FittedModel):
    """Stands for an upstream job that can compute nothing for new rows."""

    def needs(self) -> Needs:
        return {}

    def predict(self, data: Dataset) -> Columns:
        return {}


class Stage(NamedTuple):
    model: FittedModel
    provides: list[str]  # the columns of the table that the next job was given


@dataclass(frozen=True, eq=False)
class PredictionReport(Report):
    every_row: Dataset
    scored: Dataset
    predictions: pa.Table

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
        positions = pc.index_in(rows, value_set=pa.array(self.scored.rows))
        return self.predictions.take(positions).add_column(0, ROW, [rows])


@dataclass(frozen=True)
class Prediction:
    name: ClassVar[str] = "predict"

    model: FittedModel
    upstream: tuple[Stage, ...] = ()  # earliest first

    def resolved(self, profile: Profile) -> Self:
        for stage, needs in zip(self.upstream, self._needs[1:], strict=True):
            if isinstance(stage.model, NoFit):
                _require_computed([name for name in needs if name in stage.provides], [])
        for name, types in self._needs[0].items():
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
        return [profile.column(name).name for name in self._needs[0]] or profile.names[:1]

    def links(self) -> list[str]:
        return []

    def cost(self, profile: Profile) -> Cost:
        cells = profile.rows * len(self.reads(profile))
        return Cost(seconds=1e-7 * cells, memory=32 * cells, remedy="Send fewer rows at a time.")

    def check(self, data: Dataset) -> Dataset:
        named = {name: data.table[data.profile.column(name).name] for name in self._needs[0]}
        data = replace(data, table=pa.table(named))
        # Later stages read what earlier ones compute, so they are checked as they run.
        first = self.upstream[0].model if self.upstream else self.model
        if first.needs().keys() <= named.keys():
            _scorable(first, data)
        return data

    def run(self, every_row: Dataset, seed: int, runner: Runner) -> PredictionReport:
        data = every_row
        for stage, needs in zip(self.upstream, self._needs[1:], strict=True):
            data = _apply(stage, needs, data)
        data = _scorable(self.model, data)
        predictions = to_arrow(self.model.predict(data), self.model.data_columns)
        return PredictionReport(every_row, data, predictions)

    @cached_property
    def _needs(self) -> list[Needs]:
        """The columns needed before each upstream stage, and then by the model itself."""
        needs = [self.model.needs()]
        for model, provides in reversed(self.upstream):
            passed = {
                source_name(name, provides): types
                for name, types in needs[0].items()
                if name not in provides
            }
            needs.insert(0, passed | (model.needs() if len(passed) < len(needs[0]) else {}))
        return needs


def _scorable(model: FittedModel, data: Dataset) -> Dataset:
    data = data.complete(model.required(), keep_others=True)
    model.check(data)
    return data


def _apply(stage: Stage, needs: Needs, data: Dataset) -> Dataset:
    computed = pa.table({})
    if wanted := [name for name in needs if name in stage.provides]:
        data = _scorable(stage.model, data)
        computed = to_arrow(stage.model.predict(data))
    _require_computed(wanted, computed.column_names)
    columns = {
        name: computed[name] if name in wanted else data.table[source_name(name, stage.provides)]
        for name in needs
    }
    return replace(data, table=pa.table(columns))


def _require_computed(wanted: list[str], computed: list[str]) -> None:
    if absent := [name for name in wanted if name not in computed]:
        detail = f"The fit uses '{absent[0]}', which its upstream job cannot compute for new rows."
        raise InputError("not_predictable", detail, column=absent[0])
