"""What a finished analysis tells its user."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import getdoc
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from engine.core.charts import Chart

if TYPE_CHECKING:
    from engine.core.prediction import FittedModel

Columns = Mapping[str, Any]  # a table: each name with an array or a list
Builder = TypeVar("Builder", bound=Callable[..., Any])
ExhibitKind = Literal["table", "chart"]


class Summary(BaseModel):
    """The few numbers that answer the question. A docstring under a field describes it."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class RowCounts(Summary):
    rows_used: int
    rows_dropped: int
    """Rows left out because a value was missing."""


class Notice(BaseModel, frozen=True):
    """Something that the reader of a result should know."""

    code: str
    detail: str


class Report(ABC):
    """A method's findings. Tables and charts are built on demand, so a batch pays for none."""

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def headline(self) -> str:
        """The answer in one plain sentence."""

    def warnings(self) -> list[Notice]:
        return []

    def model(self) -> "FittedModel | None":
        """The fit that `predict` applies to new rows, if there is one."""
        return None


def table(name: str) -> Callable[[Builder], Builder]:
    """Declare a report's method as a table: `Columns`, or None where it does not apply."""
    return _exhibit("table", name)


def chart(name: str) -> Callable[[Builder], Builder]:
    """Declare a report's method as a chart: a `Chart`, or None where it does not apply."""
    return _exhibit("chart", name)


def _exhibit(kind: ExhibitKind, name: str) -> Callable[[Builder], Builder]:
    def mark(builder: Builder) -> Builder:
        vars(builder)[kind] = name
        return builder

    return mark


def _builders(report: type[Report], kind: ExhibitKind) -> dict[str, Callable[[Report], Any]]:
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
    model: "FittedModel | None"


def build_result(report: Report) -> Result:
    def built(kind: ExhibitKind) -> dict[str, Any]:
        exhibits = {name: build(report) for name, build in _builders(type(report), kind).items()}
        return {name: exhibit for name, exhibit in exhibits.items() if exhibit is not None}

    return Result(
        headline=report.headline(),
        summary=report.summary(),
        warnings=report.warnings(),
        tables={name: _to_arrow(columns) for name, columns in built("table").items()},
        charts=built("chart"),
        model=report.model(),
    )


def _to_arrow(columns: Columns) -> pa.Table:
    # `from_pandas` only means that NaN becomes null.
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def format_p_value(p_value: float) -> str:
    return f"p = {p_value:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
