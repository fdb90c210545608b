"""Any method, run once for each of many columns or groups."""

import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from engine.core.batch_report import BatchReport, UnitOutcome
from engine.core.columns import (
    ColumnParameter,
    column_parameters,
    names_in,
    suitable,
    usable,
)
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Cost, Method
from engine.core.multiple_testing import Adjustment
from engine.core.profile import Profile, profile_table
from engine.core.runner import INLINE, Runner

_MOST_UNITS = 1_000_000
_LONG_UNIT_SECONDS = 2.0
_OVERHEAD_SECONDS = 3e-4  # of a unit, whatever its method


class Each(BaseModel):
    """Run the method once per column, or once per group of rows."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    columns: list[str] | Literal["*"] | None = Field(default=None, min_length=1)
    """Each takes the place of the method's first column parameter; `*` is all that suit it."""
    group: str | None = None
    """The column whose values split the rows."""
    adjust: Adjustment = "benjamini_hochberg"
    """How `p_adjusted` allows for the number of tests."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.columns is None) == (self.group is None):
            raise ValueError("Give either 'columns' or 'group'")
        return self


class Units(NamedTuple):
    names: list[Any]
    rows: list[int]
    load: Callable[[int], tuple[Method, Dataset]]
    profile: Profile
    rows_without_group: int = 0


@dataclass(frozen=True)
class Batch:
    name: ClassVar[str] = "batch"

    method: Method  # with an empty name in the parameter that `each.columns` varies
    each: Each

    @classmethod
    def of(cls, method: type[Method], params: dict[str, Any], each: Each) -> Self:
        if each.columns is None:
            return cls(method.model_validate(params), each)
        varied = _varied_parameter(method)
        if varied.name in params:
            detail = (
                f"'each.columns' sets '{varied.name}' for every unit; leave it out of 'params'."
            )
            raise InputError("conflicting_parameters", detail, parameter=varied.name)
        return cls(method.model_validate({**params, varied.name: [] if varied.many else ""}), each)

    def params(self) -> dict[str, Any]:
        """What all units share; `of` takes it back."""
        shared = self.method.model_dump(mode="json")
        for parameter in column_parameters(type(self.method)):
            if not names_in(self.method, parameter) and (
                parameter.name not in self.method.model_fields_set
                or (self.each.columns and parameter == self._varied)
            ):
                del shared[parameter.name]
        return shared

    def resolved(self, profile: Profile) -> Self:
        if self.each.group is not None:
            group = profile.column(self.each.group, "/each/group")
            usable(group, ColumnParameter("/each/group", [group.type], False, False))
            # Only the columns are settled for all; other defaults depend on each group's size.
            whole = self.method.resolved(profile, [group.name])
            names = {parameter.name for parameter in column_parameters(type(whole))}
            method = self.method.model_copy(update=whole.model_dump(include=names))
            return type(self)(method, self.each.model_copy(update={"group": group.name}))
        if isinstance(self.each.columns, list):
            columns = [profile.column(name, "/each/columns") for name in self.each.columns]
            parameter = self._varied._replace(name="/each/columns")
            listed = list(dict.fromkeys(usable(column, parameter).name for column in columns))
            return type(self)(self.method, self.each.model_copy(update={"columns": listed}))
        return self

    def reads(self, profile: Profile) -> list[str]:
        if self.each.group is not None:
            return list(dict.fromkeys([self.each.group, *self.method.reads(profile)]))
        methods = self._column_methods(profile)
        return list(dict.fromkeys(name for method in methods for name in method.reads(profile)))

    def links(self) -> list[str]:
        return self.method.links()

    def cost(self, profile: Profile) -> Cost:
        if self.each.group is None:
            costs, repeats = [method.cost(profile) for method in self._column_methods(profile)], 1
        else:
            repeats = profile.column(self.each.group).distinct
            if not 0 < repeats <= _MOST_UNITS:
                detail = (
                    f"Column '{self.each.group}' makes {repeats:,} groups; a batch takes 1 to "
                    f"{_MOST_UNITS:,}. Choose another column."
                )
                raise InputError("unsuitable_group", detail, parameter="/each/group")
            costs = [self._group_cost(profile, -(-profile.rows // repeats))]
        return Cost(
            seconds=repeats * sum(cost.seconds + _OVERHEAD_SECONDS for cost in costs),
            memory=max(cost.memory for cost in costs)
            + 16 * profile.rows * len(self.reads(profile)),
            remedy=f"{costs[0].remedy} Or split the batch.",
        )

    def check(self, data: Dataset) -> Units:
        """The method's own check is left to each unit, whose failure spares the others."""
        if self.each.group is None:
            names = self._columns(data.profile)

            def load_column(unit: int) -> tuple[Method, Dataset]:
                return self._for_column(names[unit], data.profile), data

            return Units(names, [len(data)] * len(names), load_column, data.profile)

        codes, levels = data.categories(self.each.group)
        order = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes[order], np.arange(len(levels) + 1))
        # One chunk, or every `take` would join the chunks again.
        used = [name for name in data.table.column_names if name != self.each.group]
        used += [self.each.group] * (self.each.group in Method.reads(self.method, data.profile))
        whole = replace(data, table=data.table.select(used).combine_chunks())

        def load_group(unit: int) -> tuple[Method, Dataset]:
            part = whole.take(order[starts[unit] : starts[unit + 1]])
            part = replace(part, profile=_profile_of_part(part))
            return self.method.resolved(part.profile), part

        return Units(levels, np.diff(starts).tolist(), load_group, data.profile, int(starts[0]))

    def run(self, units: Units, seed: int, runner: Runner) -> BatchReport:
        seconds = runner.once(partial(self._unit_seconds, units))
        analyse = partial(_analyse_unit, units, seed)
        if max(seconds) > max(_LONG_UNIT_SECONDS, sum(seconds) / 32):
            # Too few and too long to share out whole: shard each in turn.
            outcomes = []
            for unit in range(len(seconds)):
                with runner.part(1 / (len(seconds) - unit)):
                    outcomes.append(runner.once(partial(analyse, unit, runner)))
        else:
            outcomes = runner.map(analyse, range(len(seconds)), seconds=seconds)
        return BatchReport(
            method=self.method.about.name,
            noun="column" if self.each.group is None else "group",
            units=units.names,
            outcomes=outcomes,
            adjustment=self.each.adjust,
            rows_without_group=units.rows_without_group,
        )

    @cached_property
    def _varied(self) -> ColumnParameter:
        return _varied_parameter(type(self.method))

    @cached_property
    def _listed(self) -> frozenset[str]:
        """Columns listed as units, which no other unit takes as a default."""
        return frozenset(self.each.columns if isinstance(self.each.columns, list) else ())

    def _columns(self, profile: Profile) -> list[str]:
        if isinstance(self.each.columns, list):
            return self.each.columns
        taken = {profile.column(name).name for name in Method.reads(self.method, profile)}
        return [column.name for column in suitable(self._varied, profile, taken)]

    def _for_column(self, name: str, profile: Profile) -> Method:
        choice = {self._varied.name: [name] if self._varied.many else name}
        return self.method.model_copy(update=choice).resolved(profile, self._listed)

    def _column_methods(self, profile: Profile) -> list[Method]:
        """The units that the profile allows. If it allows none, the request itself is at fault."""
        detail = f"No column is free and suits '{self._varied.name}'."
        methods, fault = [], InputError("no_suitable_column", detail, parameter="/each/columns")
        for name in self._columns(profile):
            try:
                methods.append(self._for_column(name, profile))
            except InputError as error:
                fault = error
        if not methods:
            raise fault
        return methods

    def _group_cost(self, profile: Profile, rows: int) -> Cost:
        columns = [
            column.model_copy(update={"distinct": min(column.distinct, rows), "missing": 0})
            for column in map(profile.column, self.method.reads(profile))
        ]
        part = Profile(rows=rows, columns=columns)
        return self.method.resolved(part).cost(part)

    def _unit_seconds(self, units: Units) -> list[float]:
        def estimate(key: Any) -> float:
            try:
                if self.each.group is None:
                    return self._for_column(key, units.profile).cost(units.profile).seconds
                return self._group_cost(units.profile, key).seconds
            except InputError:
                return 0.0

        keys = units.names if self.each.group is None else units.rows
        estimates = {key: estimate(key) + _OVERHEAD_SECONDS for key in set(keys)}
        return [estimates[key] for key in keys]


def _varied_parameter(method: type[Method]) -> ColumnParameter:
    if parameters := column_parameters(method):
        return parameters[0]
    detail = f"{method.about.name} has no column parameter to vary; use 'each.group'."
    raise InputError("unsuitable_batch", detail, parameter="/each/columns")


def _profile_of_part(part: Dataset) -> Profile:
    """Its own counts and ranges, with the types and roles of the whole."""
    own = {"missing", "distinct", "minimum", "maximum"}
    columns = [
        part.profile.column(column.name).model_copy(update=column.model_dump(include=own))
        for column in profile_table(part.table).columns
    ]
    return Profile(rows=len(part), columns=columns)


def _analyse_unit(units: Units, seed: int, unit: int, runner: Runner = INLINE) -> UnitOutcome:
    # By name, so that a unit's result does not depend on which others are in the batch.
    seed = zlib.crc32(f"{seed}/{units.names[unit]}".encode())
    try:
        method, data = units.load(unit)
        report = method.run(method.check(data), seed, runner)
        summary = report.summary().model_dump()
        values = {name: value for name, value in summary.items() if _fits_a_cell(value)}
        return UnitOutcome(seed, values, [notice.code for notice in report.warnings()])
    except InputError as error:
        return UnitOutcome(seed, {}, [], error.detail)
    except (ArithmeticError, LookupError, ValueError) as error:
        logging.getLogger(__name__).exception("unit failed")
        return UnitOutcome(seed, {}, [], f"The method failed with {type(error).__name__}.")


def _fits_a_cell(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(item is None or isinstance(item, int | float | str) for item in items)
