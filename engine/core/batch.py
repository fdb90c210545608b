"""Any method, run once for each of many columns or groups."""

import logging
import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from engine.core.batch_report import BatchReport, UnitOutcome
from engine.core.columns import (
    ColumnParameter,
    column_parameters,
    names_in,
    usable,
)
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Cost, Method
from engine.core.multiple_testing import Adjustment
from engine.core.profile import Profile
from engine.core.runner import INLINE, Runner
from engine.core.units import ByColumns, ByGroups, Units, varied_parameter

_LONG_UNIT_SECONDS = 2.0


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


@dataclass(frozen=True)
class Batch:
    name: ClassVar[str] = "batch"

    method: Method  # with an empty name in the parameter that `each.columns` varies
    each: Each

    @classmethod
    def of(cls, method: type[Method], params: dict[str, Any], each: Each) -> Self:
        if each.columns is None:
            return cls(method.model_validate(params), each)
        varied = varied_parameter(method)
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
        return self._division(profile).reads()

    def links(self) -> list[str]:
        return self.method.links()

    def cost(self, profile: Profile) -> Cost:
        division = self._division(profile)
        cost = division.cost()
        return replace(cost, memory=cost.memory + 16 * profile.rows * len(division.reads()))

    def check(self, data: Dataset) -> Units:
        """The method's own check is left to each unit, whose failure spares the others."""
        return self._division(data.profile).split(data)

    def run(self, units: Units, seed: int, runner: Runner) -> BatchReport:
        seconds = np.array(units.seconds)
        analyse = partial(_analyse_unit, units, seed)
        # A unit that would keep the other workers waiting is itself sharded. There are few such.
        is_long = seconds > max(_LONG_UNIT_SECONDS, seconds.sum() / 32)
        outcomes, left = {}, seconds.sum()
        for unit in np.flatnonzero(is_long).tolist():
            with runner.part(min(seconds[unit] / left, 1)):
                outcomes[unit] = runner.once(partial(analyse, unit, runner))
            left -= seconds[unit]
        short = np.flatnonzero(~is_long).tolist()
        packed = runner.map(analyse, short, seconds=seconds[short].tolist())
        outcomes.update(zip(short, packed, strict=True))
        return BatchReport(
            method=self.method.about.name,
            noun="column" if self.each.group is None else "group",
            units=units.names,
            outcomes=[outcomes[unit] for unit in range(len(seconds))],
            adjustment=self.each.adjust,
            rows_without_group=units.rows_without_group,
        )

    @property
    def _varied(self) -> ColumnParameter:
        return varied_parameter(type(self.method))

    def _division(self, profile: Profile) -> ByColumns | ByGroups:
        if self.each.group is not None:
            return ByGroups(self.method, self.each.group, profile)
        listed = self.each.columns if isinstance(self.each.columns, list) else None
        return ByColumns(self.method, listed, profile)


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
    except (ArithmeticError, LookupError, MemoryError, ValueError) as error:
        logging.getLogger(__name__).exception("unit failed")
        return UnitOutcome(seed, {}, [], f"The method failed with {type(error).__name__}.")


def _fits_a_cell(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(item is None or isinstance(item, int | float | str) for item in items)
