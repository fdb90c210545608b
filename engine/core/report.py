"""What a finished analysis tells its user."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from inspect import getdoc
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from engine.core.charts import Chart
from engine.core.model import FittedModel
from engine.core.profile import Role
from engine.core.vocabulary import describe_common_fields

ROW = "row"  # in a table with a line per row of the data, that row's position

Columns = Mapping[str, Any]  # a table: each name with an array or a list; or an Arrow table
ExhibitKind = Literal["table", "chart"]


class Summary(BaseModel):
    """The few numbers that answer the question.

    A docstring under a field describes it, unless `vocabulary` says all there is to say.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_extra=describe_common_fields,
    )


class RowCounts(Summary):
    rows_used: int
    rows_dropped: int


class Notice(BaseModel, frozen=True):
    """Something that the reader of a result should know."""

    code: str
    detail: str


def notices_of(details: Mapping[str, object]) -> list[Notice]:
    """From each code's `condition and "detail"`, those whose condition holds."""
    return [Notice(code=code, detail=str(detail)) for code, detail in details.items() if detail]


class Report(ABC):
    """A method's findings. Tables and charts are built on demand, so a batch pays for none."""

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def headline(self) -> str:
        """The answer in one plain sentence."""

    def warnings(self) -> list[Notice]:
        return []

    def model(self) -> FittedModel | None:
        """The fit that `predict` applies to new rows, if there is one."""
        return None


def table[Builder: Callable[..., Any]](
    name: str, data: Sequence[str] = ("*",)
) -> Callable[[Builder], Builder]:
    """Declare a report's method as a table: `Columns`, or None where it does not apply.

    A job that is fed the table takes by default only the columns that match a pattern in `data`.
    """
    return _marking(table=name, data=data)


def chart[Builder: Callable[..., Any]](name: str) -> Callable[[Builder], Builder]:
    """Declare a report's method as a chart: a `Chart`, or None where it does not apply."""
    return _marking(chart=name)


def _marking[Builder: Callable[..., Any]](**marks: object) -> Callable[[Builder], Builder]:
    def mark(builder: Builder) -> Builder:
        vars(builder).update(marks)
        return builder

    return mark


def _builders(report: type[Report], kind: ExhibitKind) -> dict[str, Any]:
    members = (member for base in reversed(report.__mro__) for member in vars(base).values())
    return {getattr(member, kind): member for member in members if hasattr(member, kind)}


def descriptions(report: type[Report], kind: ExhibitKind) -> dict[str, str]:
    return {name: getdoc(builder) or "" for name, builder in _builders(report, kind).items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A report with everything built."""

    headline: str
    summary: Summary
    warnings: list[Notice]
    tables: dict[str, pa.Table]
    charts: dict[str, Chart]
    model: FittedModel | None


def build_result(report: Report) -> Result:
    def built(kind: ExhibitKind) -> dict[str, Any]:
        exhibits = {name: build(report) for name, build in _builders(type(report), kind).items()}
        return {name: exhibit for name, exhibit in exhibits.items() if exhibit is not None}

    tables = _builders(type(report), "table")
    return Result(
        headline=report.headline(),
        summary=report.summary(),
        warnings=report.warnings(),
        tables={name: to_arrow(each, tables[name].data) for name, each in built("table").items()},
        charts=built("chart"),
        model=report.model(),
    )


def to_arrow(columns: Columns, data: Sequence[str] = ("*",)) -> pa.Table:
    if isinstance(columns, pa.Table):
        return columns
    # `from_pandas` only means that NaN becomes null.
    arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    fields = [
        pa.field(name, array.type).with_metadata(
            {} if any(fnmatchcase(name, pattern) for pattern in data) else {"role": "diagnostic"}
        )
        for name, array in arrays.items()
    ]
    return pa.table(list(arrays.values()), schema=pa.schema(fields))


def role_of(field: pa.Field) -> Role | None:
    """The role of a result's column, unless that is left to its values."""
    roles: dict[str, Role] = {ROW: "row", "label": "label"}
    return roles.get(field.name, "diagnostic" if field.metadata else None)


def format_p_value(p_value: float) -> str:
    return f"p = {p_value:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
