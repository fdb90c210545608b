"""What has to be known of a graph on a dataset's rows before the job starts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.weights import weighted_rows

_MOST_COMPARISONS = 5e7


class Edges(NamedTuple):
    first: IntVector
    second: IntVector
    strengths: Vector | float = 1.0


def all_apart(places: Matrix, distance: float) -> bool:
    """Whether no two rows are within `distance`; False too if that would take long to prove."""
    axes = sorted(places.T, key=lambda values: len(np.unique(values[:1000])), reverse=True)
    order = np.argsort(axes[0])
    axes = [values[order] for values in axes]
    first, comparisons = np.arange(len(places)), 0
    for lag in range(1, len(places)):
        # Along the sorted axis, a row that is too far from one is too far from all later ones.
        first = first[first < len(places) - lag]
        near = first = first[axes[0][first + lag] - axes[0][first] <= distance]
        if not len(first):
            break
        squares = np.zeros(len(near))
        for values in axes:
            comparisons += len(near) + 1000  # a call costs as much as so many
            squares += np.square(values[near + lag] - values[near])
            within = np.sqrt(squares) <= distance
            near, squares = near[within], squares[within]
            if not len(near):
                break
        if len(near) or comparisons > _MOST_COMPARISONS:
            return False
    return True


def nothing_joined() -> InputError:
    detail = "No two rows lie within 'threshold' of each other; raise it, or use 'neighbors'."
    return InputError("no_edges", detail, parameter="threshold")


def read_edges(listed: Dataset, whole: Dataset, used: Dataset, label: str | None) -> Edges:
    """Two columns of labels, or else of row numbers, and perhaps a third of strengths.

    A pair counts once, in whichever directions it is listed. Positions are among the rows `used`.
    """
    names = listed.table.column_names[:3]
    strength = next((n for n in names[2:] if listed.profile.column(n).type == "number"), None)
    if len(names) < 2:
        raise _refusal("too_few_columns", "'edges' needs two columns, one for each end.")
    listed, strengths = weighted_rows(listed, names[:2], strength, "sampling")
    ends = pa.array([*listed.labels(names[0]), *listed.labels(names[1])])
    unknown = []
    for naming in dict.fromkeys([label, None]):
        known = pa.array(whole.labels(naming))
        unknown.append(pc.unique(ends.filter(pc.invert(pc.is_in(ends, known)))).to_pylist())
        if not unknown[-1]:
            break
    else:
        detail = f"'edges' names {quoted(unknown[0])}, but no row does. Use 'label' or row numbers."
        raise _refusal("unknown_label", detail)
    if len(pc.unique(known)) < len(known):
        raise _refusal("repeated_label", f"Rows share a name in '{naming}'; give each its own.")
    found = pc.index_in(ends, pa.array(used.labels(naming))).fill_null(-1).to_numpy()
    low, high = np.sort(found.reshape(2, -1).astype(np.int64), axis=0)
    real = np.flatnonzero((low >= 0) & (low < high))
    kept = real[np.unique(low[real] * len(used) + high[real], return_index=True)[1]]
    if not len(kept):
        raise _refusal("no_edges", "No edge joins two different rows in use; add some to 'edges'.")
    return Edges(low[kept], high[kept], strengths[kept])


def _refusal(code: str, detail: str) -> InputError:
    return InputError(code, detail, parameter="edges")
