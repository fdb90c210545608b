"""From category columns to the answers that latent classes are fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.clustering.groupings import grouping, level_codes
from engine.clustering.inputs import column_notices, constant_columns, informative
from engine.core.arrays import IntMatrix, IntVector, Vector
from engine.core.dataset import Dataset
from engine.core.encoding import CategoryCoding, level_texts
from engine.core.errors import InputError, quoted
from engine.core.profile import ColumnProfile, Profile
from engine.core.report import Notice
from engine.core.weights import WeightKind, weighted_rows

_MOST_CODES = 20  # whole numbers with more distinct values are items only if named


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers:
    items: list[CategoryCoding]
    levels: list[Any]  # of all items in turn, as typed
    cells: IntMatrix  # (rows, items): positions in `levels` from 1, or 0 where missing
    weights: Vector
    rows: IntVector
    rows_dropped: int
    notices: list[Notice]


def level_bounds(items: Sequence[CategoryCoding]) -> IntVector:
    return np.cumsum([1, *(len(item.levels) for item in items)])


def default_items(names: Sequence[str], profile: Profile) -> list[str]:
    """Without measurements, constants and identifiers, unless there is nothing else."""
    coded = [name for name in names if _may_be_item(profile.column(name), profile)]
    return informative(coded or names, profile)


def read_answers(
    data: Dataset, names: Sequence[str], weights: str | None, kind: WeightKind
) -> Answers:
    """Only rows that weigh nothing or have no answer at all are left out."""
    if not names:
        detail = "At least one item is needed; name it in 'columns'."
        raise InputError("no_suitable_column", detail, parameter="columns")
    data, counts = weighted_rows(data.observed(names), [], weights, kind, keep_others=True)

    levels: list[Any] = []
    items, cells = [], np.empty((len(data), len(names)), dtype=np.int64, order="F")
    for position, name in enumerate(names):
        codes, own = grouping(data, name, "columns")
        _require_repeats(name, codes, len(own), counts)
        texts = level_texts(own, data.table[name].type)
        items.append(CategoryCoding(name=name, levels=texts))
        cells[:, position] = np.where(codes < 0, 0, codes + 1 + len(levels))
        levels += own
    constant = [item.name for item in items if len(item.levels) == 1]
    if len(constant) == len(items):
        raise constant_columns(constant)
    return Answers(
        items=items,
        levels=levels,
        cells=cells,
        weights=counts,
        rows=data.rows,
        rows_dropped=data.rows_dropped,
        notices=_notices(names, constant, data.profile, weights),
    )


def code_answers(data: Dataset, items: Sequence[CategoryCoding]) -> IntMatrix:
    """New rows as `Answers.cells`. Raises `InputError` for an unseen category."""
    bounds = level_bounds(items)
    cells = level_codes(data, items).T + bounds[:-1]
    return np.where(cells < bounds[1:], cells, 0)


def _may_be_item(column: ColumnProfile, profile: Profile) -> bool:
    if column.minimum is None or column.maximum is None:
        return column.distinct <= max(_MOST_CODES, (profile.rows - column.missing) / 2)
    return column.minimum % 1 == column.maximum % 1 == 0 and column.distinct <= _MOST_CODES


def _require_repeats(name: str, codes: IntVector, levels: int, weights: Vector) -> None:
    if not levels:
        detail = f"Column '{name}' is empty in the rows used; leave it out of 'columns'."
        raise InputError("empty_column", detail, parameter="columns", column=name)
    if levels > _MOST_CODES and levels >= weights[codes >= 0].sum():
        detail = f"Column '{name}' never repeats, so it only names rows; leave it out of 'columns'."
        raise InputError("identifier_column", detail, parameter="columns", column=name)


def _notices(
    used: Sequence[str], constant: Sequence[str], profile: Profile, weights: str | None
) -> list[Notice]:
    free = [
        column.name
        for column in profile.columns
        if column.role == "data" and column.distinct and column.name != weights
    ]
    notices = column_notices(used, constant, profile, profile.names)
    if free and list(used) == default_items(free, profile) and len(used) < len(free):
        left_out = quoted(name for name in free if name not in set(used))
        detail = f"Left out as constants, identifiers or measurements, unless named: {left_out}."
        notices.append(Notice(code="columns_left_out", detail=detail))
    return notices
