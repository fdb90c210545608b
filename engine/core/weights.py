"""Row weights, of either kind, as counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from engine.core.arrays import Vector
from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError

WeightKind = Annotated[
    Literal["sampling", "frequency"],
    Field(
        description="Sampling weights may have any scale, and count as Kish's effective sample "
        "size. A frequency weight stands for that many identical rows."
    ),
]


def weights_column() -> Any:
    """For `weights: str | None`, beside `weight_kind: WeightKind = "sampling"`."""
    return one_column(
        "Each row's weight. Rows that weigh 0 are left out.", "number", default="none"
    )


def weighted_rows(
    data: Dataset,
    columns: Sequence[str],
    weights: str | None,
    kind: WeightKind,
    at_least: int = 1,
    *,
    keep_others: bool = False,
) -> tuple[Dataset, Vector]:
    """The rows that have all of `columns` and weigh something, and their weights as counts.

    The counts sum to the sample size that tests and information criteria should use.
    """
    if weights is None:
        data = data.complete(columns, at_least, keep_others=keep_others)
        return data, np.ones(len(data))
    data = data.complete([*columns, weights], at_least, keep_others=keep_others)
    values = data.vector(weights)
    if values.min() < 0:
        row = int(data.rows[values.argmin()])
        detail = f"Weight '{weights}' is negative in row {row}; correct it or set it to 0."
        raise InputError("negative_weight", detail, parameter="weights", column=weights, row=row)
    kept = np.flatnonzero(values)
    if len(kept) < at_least:
        detail = f"At least {at_least} rows must weigh more than 0 in '{weights}'; {len(kept)} do."
        raise InputError("too_few_rows", detail, parameter="weights", column=weights)
    if len(kept) < len(data):
        dropped = data.rows_dropped + len(data) - len(kept)
        data, values = replace(data.take(kept), rows_dropped=dropped), values[kept]
    if kind == "frequency":
        if (fractional := values != np.round(values)).any() or values.max() > 2**53:
            row = int(data.rows[fractional.argmax() if fractional.any() else values.argmax()])
            detail = f"Weight '{weights}' is no count in row {row}; use weight_kind 'sampling'."
            raise InputError("not_a_count", detail, parameter="weights", column=weights, row=row)
        return data, values
    values /= values.max()
    return data, values * (values.sum() / (values @ values))
