"""From a dataset's columns to weighted variables."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.clustering.inputs import column_notices
from engine.components.variables import Codes, Variables
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dataset import Categories, Dataset
from engine.core.encoding import level_texts
from engine.core.errors import InputError, quoted
from engine.core.profile import ColumnProfile
from engine.core.report import Notice
from engine.core.weights import WeightKind, weighted_rows

MOST_LEVELS = 2000
_FEWEST_IDENTIFIED, _IDENTIFYING = 10, 0.9
WIDEST = 1e152  # a range whose square, or its reciprocal, can still be summed


class Category(NamedTuple):
    name: str
    levels: list[str | None]  # as text; None stands for a missing answer

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}={'(missing)' if each is None else each}" for each in self.levels]


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    data: Dataset  # the rows in use
    weights: Vector  # as counts; see `weighted_rows`
    variables: Variables
    numbers: list[str]
    categories: list[Category]
    supplementary: dict[str, bool]  # whether each is categorical
    label: str | None
    notices: list[Notice]

    @property
    def masses(self) -> Vector:
        return self.weights / self.weights.sum()

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *(category.name for category in self.categories)]

    def coded(self, names: Collection[str]) -> IntVector:
        """The positions of these variables' coded columns."""
        chosen = set(names)
        return np.flatnonzero(
            np.array([name in chosen for name in self.names])[self.variables.owners]
        )


def read_sample(
    data: Dataset,
    names: Sequence[str],
    weights: str | None,
    kind: WeightKind,
    *,
    categorical: Collection[str] = (),
    missing: str = "drop",
    also: Sequence[str] = (),
    supplementary: Sequence[str] = (),
    label: str | None = None,
    read: Collection[str] = (),
) -> Sample:
    """The variables `names`, without those that are empty or constant.

    Text is always `categorical`. Rows need values in the columns `also`, too. `read` is every
    column that has a role, so that those which a default has left out can be named.
    """
    profile, whole = data.profile, data
    empty = [name for name in names if data.table[name].null_count == len(data)]
    coded = {name for name in names if profile.column(name).type != "number"}.union(categorical)
    names = [name for name in names if data.table[name].null_count < len(data)]
    required = [name for name in names if name not in coded or missing == "drop"]
    data = data.observed(names)
    while True:
        data, counts = weighted_rows(data, [*required, *also], weights, kind, 2, keep_others=True)
        numbers, values = _numbers(data, [name for name in names if name not in coded])
        categories, codes = _categories(data, [name for name in names if name in coded], missing)
        kept = {*numbers, *(category.name for category in categories)}
        # An answer in a column that is set aside cannot place its row.
        if len(data := data.observed(sorted(kept))) == len(counts):
            break
    if not kept:
        if not names and not empty:
            raise InputError("no_suitable_column", "No column suits this method; name some.")
        detail = f"No two rows differ in {quoted([*names, *empty])}; choose columns that vary."
        raise InputError("constant_column", detail, column=[*names, *empty][0])
    constant = [name for name in names if name not in kept]
    blank = (each.name for each in profile.columns if each.role == "data" and not each.distinct)
    empty = list(dict.fromkeys([*empty, *blank]))
    return Sample(
        data=data,
        weights=counts,
        variables=Variables(values, codes, [len(each.levels) for each in categories]),
        numbers=numbers,
        categories=categories,
        supplementary={name: name in coded for name in supplementary},
        label=label,
        notices=[
            *column_notices(numbers, constant, profile, read),
            *set_aside("empty_column", "columns without a value", empty),
            *set_aside("empty_level", "levels of no row in use", _lost(whole, data, categories)),
        ],
    )


def varying(sample: Sample, names: Sequence[str], parameter: str) -> list[str]:
    """Those of `names` that were not set aside; there has to be one."""
    in_use = set(sample.names)
    if not (kept := [name for name in names if name in in_use]):
        detail = f"No two rows differ in {quoted(names)}; give '{parameter}' a column that varies."
        raise InputError("constant_column", detail, parameter=parameter, column=names[0])
    return kept


def may_be_codes(column: ColumnProfile) -> bool:
    """Text, or numbers that the profile does not show to be other than whole."""
    low, high = column.minimum, column.maximum
    if low is None or high is None:
        return True
    return low % 1 == high % 1 == 0 and column.distinct <= high - low + 1


def refuse_identifier(data: Dataset, name: str, most: int = MOST_LEVELS) -> None:
    column = data.profile.column(name)
    answers = data.profile.rows - column.missing
    if column.distinct > min(most, max(_FEWEST_IDENTIFIED, _IDENTIFYING * answers)):
        detail = (
            f"Column '{name}' has {column.distinct:,} different values in {answers:,} rows, too "
            "many for categories. Leave it out if it identifies rows, or else group its values."
        )
        raise InputError("too_many_levels", detail, column=name)


def read_groups(data: Dataset, name: str) -> Categories:
    """For the parameter `group`, which has to make two at least."""
    if len((groups := data.categories(name)).levels) < 2:
        detail = f"'{name}' puts all rows in one group; choose a column that varies."
        raise InputError("constant_column", detail, parameter="group", column=name)
    return groups


def read_places(data: Dataset, coordinates: Sequence[str]) -> Matrix:
    places = data.numbers(coordinates)
    if (places == places[0]).all():
        detail = f"All rows lie at one place in {quoted(coordinates)}; choose others."
        raise InputError("constant_column", detail, parameter="coordinates")
    return places


def require_variances(sample: Sample, names: Collection[str]) -> None:
    """Variances in the columns' own units have to be numbers that a float can hold."""
    ranges = np.ptp(sample.variables.numbers, axis=1)[sample.coded(names)]
    if not 1 / WIDEST < ranges.max() < WIDEST:
        detail = f"Values that span {ranges.max():.3g} have no variance in range; rescale them."
        raise InputError("out_of_range", detail, parameter="standardize")


def set_aside(code: str, what: str, names: Sequence[str]) -> list[Notice]:
    return [Notice(code=code, detail=f"Set aside as {what}: {quoted(names, 20)}.")] * bool(names)


def _numbers(data: Dataset, names: Sequence[str]) -> tuple[list[str], Matrix]:
    kept: list[str] = []
    values = np.empty((len(names), len(data)))
    for name in names:
        column = values[len(kept)] = data.vector(name)
        reach = float(column.max()) - float(column.min())
        if reach and not WIDEST**-2 < reach < WIDEST**2:
            detail = f"Column '{name}' spans {reach:.3g}, too near a float's limits; rescale it."
            raise InputError("out_of_range", detail, column=name)
        kept += [name] * (reach > 0)
    return kept, values[: len(kept)]


def _categories(data: Dataset, names: Sequence[str], missing: str) -> tuple[list[Category], Codes]:
    kept: list[Category] = []
    codes = np.empty((len(names), len(data)), dtype=np.int32)
    for name in names:
        refuse_identifier(data, name)
        answers, levels = data.categories(name)
        if missing == "category" and data.table[name].null_count:
            answers[answers < 0] = len(levels)
            levels = [*levels, None]
        if len(levels) > 1:
            codes[len(kept)] = answers
            kept.append(Category(name, level_texts(levels)))
    pa.default_memory_pool().release_unused()  # or Arrow keeps its temporaries through the job
    return kept, codes[: len(kept)]


def _lost(whole: Dataset, used: Dataset, categories: Sequence[Category]) -> list[str]:
    lost = []
    for name, levels in categories if len(used) < len(whole) else []:
        before = level_texts(pc.unique(whole.table[name]).drop_null().sort().to_pylist())
        lost += Category(name, [level for level in before if level not in levels]).labels
    return lost
