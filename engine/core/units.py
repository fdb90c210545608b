"""How a batch divides a dataset: by columns, or by groups of rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from engine.core.columns import ColumnParameter, column_parameters, suitable
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Cost, Method
from engine.core.profile import Profile, profile_table

_MOST_GROUPS = 1_000_000
_COLUMNS_SAMPLED = 16
_OVERHEAD_SECONDS = 3e-4  # of a unit, whatever its method
_REFUSED = Cost(seconds=0, memory=0, remedy="")


class Units(NamedTuple):
    names: list[Any]
    costs: list[Cost]
    load: Callable[[int], tuple[Method, Dataset]]
    rows_without_group: int = 0

    @property
    def seconds(self) -> list[float]:
        return [cost.seconds + _OVERHEAD_SECONDS for cost in self.costs]


def total_cost(costs: list[Cost], repeats: float = 1) -> Cost:
    dearest = max(costs, key=lambda cost: cost.seconds)
    return Cost(
        seconds=repeats * sum(cost.seconds + _OVERHEAD_SECONDS for cost in costs),
        memory=max(cost.memory for cost in costs),
        remedy=f"{dearest.remedy} Or split the batch.",
    )


def varied_parameter(method: type[Method]) -> ColumnParameter:
    if parameters := column_parameters(method):
        return parameters[0]
    detail = f"{method.about.name} has no column parameter to vary; use 'each.group'."
    raise InputError("unsuitable_batch", detail, parameter="/each/columns")


@dataclass(frozen=True)
class ByColumns:
    method: Method
    listed: list[str] | None  # None for all that suit
    profile: Profile

    def reads(self) -> list[str]:
        shared = (method.reads(self.profile) for method in self._sample)
        return list(dict.fromkeys(chain(self._names, *shared)))

    def cost(self) -> Cost:
        costs = [method.cost(self.profile) for method in self._sample]
        return total_cost(costs, len(self._names) / len(costs))

    def split(self, data: Dataset) -> Units:
        whole = self.cost()
        average = replace(whole, seconds=whole.seconds / len(self._names) - _OVERHEAD_SECONDS)
        return Units(
            self._names,
            [average] * len(self._names),
            lambda unit: (self._method_for(self._names[unit]), data),
        )

    @cached_property
    def _varied(self) -> ColumnParameter:
        return varied_parameter(type(self.method))

    @cached_property
    def _reserved(self) -> frozenset[str]:
        return frozenset(self.listed or ())

    @cached_property
    def _names(self) -> list[str]:
        named = Method.reads(self.method, self.profile)
        taken = {self.profile.column(name).name for name in named}
        return self.listed or [each.name for each in suitable(self._varied, self.profile, taken)]

    @cached_property
    def _sample(self) -> list[Method]:
        """A few units: each may name every column. If none is allowed, the request is at fault."""
        detail = f"No column is free and suits '{self._varied.name}'."
        methods, fault = [], InputError("no_suitable_column", detail, parameter="/each/columns")
        for name in self._names[:: len(self._names) // _COLUMNS_SAMPLED + 1]:
            try:
                methods.append(self._method_for(name))
            except InputError as error:
                fault = error
        if not methods:
            raise fault
        return methods

    def _method_for(self, name: str) -> Method:
        choice = {self._varied.name: [name] if self._varied.many else name}
        return self.method.model_copy(update=choice).resolved(self.profile, self._reserved)


@dataclass(frozen=True)
class ByGroups:
    method: Method
    group: str
    profile: Profile

    def reads(self) -> list[str]:
        return list(dict.fromkeys([self.group, *self.method.reads(self.profile)]))

    def cost(self) -> Cost:
        """For groups of one size; only the data can tell how uneven they are."""
        groups = self.profile.column(self.group).distinct
        if not 0 < groups <= _MOST_GROUPS:
            detail = (
                f"Column '{self.group}' makes {groups:,} groups; a batch takes 1 to "
                f"{_MOST_GROUPS:,}. Choose another column."
            )
            raise InputError("unsuitable_group", detail, parameter="/each/group")
        return total_cost([self._cost_of(-(-self.profile.rows // groups))], groups)

    def split(self, data: Dataset) -> Units:
        codes, levels = data.categories(self.group)
        order = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes[order], np.arange(len(levels) + 1))
        # One chunk, or every `take` would join the chunks again.
        whole = replace(data, table=data.table.select(self._analysed).combine_chunks())

        def load(unit: int) -> tuple[Method, Dataset]:
            part = whole.take(order[starts[unit] : starts[unit + 1]])
            part = replace(part, profile=_profile_of_part(part))
            return self.method.resolved(part.profile), part

        sizes = np.diff(starts).tolist()
        costs = dict.fromkeys(sizes, _REFUSED)
        for size in costs:
            with suppress(InputError):
                costs[size] = self._cost_of(size)
        return Units(levels, [costs[size] for size in sizes], load, int(starts[0]))

    @cached_property
    def _analysed(self) -> list[str]:
        """Without the group's own column, unless a parameter names it."""
        named = Method.reads(self.method, self.profile)
        return [name for name in self.reads() if name != self.group or name in named]

    def _cost_of(self, rows: int) -> Cost:
        columns = [
            column.model_copy(update={"distinct": min(column.distinct, rows), "missing": 0})
            for column in map(self.profile.column, self._analysed)
        ]
        part = Profile(rows=rows, columns=columns)
        return self.method.resolved(part).cost(part)


def _profile_of_part(part: Dataset) -> Profile:
    """Its own counts and ranges, with the types and roles of the whole."""
    own = {"missing", "distinct", "minimum", "maximum"}
    columns = [
        part.profile.column(column.name).model_copy(update=column.model_dump(include=own))
        for column in profile_table(part.table).columns
    ]
    return Profile(rows=len(part), columns=columns)
