"""Whether a method suits a dataset, judged by trying its own checks on a likely request."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.core.columns import ColumnParameter, column_parameters, suitable
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Method
from engine.core.profile import ColumnProfile, Profile

_CELLS_TRIED = 40_000
_ROWS_TRIED = 200  # at the least, or a sample would fail checks that the data passes


def objection(method: type[Method], profile: Profile, sample: Dataset | None) -> str | None:
    """Why the method would refuse a likely request on this data, or None if it would not."""
    try:
        analysis = method.model_construct(**_likely_params(method, profile)).resolved(profile)
        if sample is not None and not analysis.links():
            analysis.check(sample)
    except InputError as error:
        # These say only that the user has a choice to make.
        return None if error.code in ("column_required", "unknown_column") else error.detail
    return None


def sample_of(profile: Profile, load: Callable[[list[str]], Dataset]) -> Dataset | None:
    """Few enough rows to try every method on, or None if the table is too wide or too large."""
    rows = _CELLS_TRIED // len(profile.columns)
    if rows < _ROWS_TRIED or profile.rows > 100 * rows:
        return None
    data = load(profile.names)
    if len(data) <= rows:
        return data
    return data.take(np.linspace(0, len(data) - 1, rows).astype(np.int64))


def _likely_params(method: type[Method], profile: Profile) -> dict[str, Any]:
    """The example's required values, and columns of this dataset where one must be chosen."""
    required = {name for name, field in method.model_fields.items() if field.is_required()}
    example = method(**method.about.example.params)
    params = {name: getattr(example, name) for name in required}
    taken: list[str] = []
    for parameter in column_parameters(method):
        # What the example names is what a user would have to name.
        if parameter.name in required or parameter.name in example.model_fields_set:
            if parameter.many and parameter.automatic:
                continue
            columns = sorted(suitable(parameter, profile, taken), key=_preference(parameter))
            if not columns:
                detail = (
                    f"'{parameter.name}' needs a column of type {' or '.join(parameter.types)}."
                )
                raise InputError("no_suitable_column", detail)
            taken.append(columns[0].name)
            params[parameter.name] = taken[-1:] if parameter.many else taken[-1]
    return params


def _preference(parameter: ColumnParameter) -> Callable[[ColumnProfile], tuple[bool, int]]:
    """A grouping has few values and a measurement many; a constant is no use as either."""
    sign = 1 if "category" in parameter.types and not parameter.many else -1
    return lambda column: (column.distinct < 2, sign * column.distinct)
