"""A method's example at any size: new data of the same kind, which nothing was tuned to."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.spatial.distance import cdist

from engine.core.dataset import Dataset

_CATEGORIES = 12  # whole numbers with no more values than this are codes, not measurements


def enlarged(data: Dataset, reads: list[str], size: int, seed: int) -> pa.Table:
    """`size` rows of observations; or, for a labelled matrix, ten times as many cells."""
    rng = np.random.default_rng(seed)
    first, *others = data.profile.columns
    if first.role != "label" or reads != data.profile.names:
        return _observations(data, size, rng)
    side = round((10 * size) ** 0.5)
    values = data.numbers([column.name for column in others])
    labels = [f"item {number}" for number in range(side)]
    if values.shape == values.T.shape and (values == values.T).all():
        points = rng.random((side, 2))
        noise = np.triu(rng.normal(0, 0.03, (side, side)), 1)
        cells = cdist(points, points) * np.exp(noise + noise.T)
    else:
        rows, columns = (rng.integers(length, size=side) for length in values.shape)
        cells = rng.poisson(values[np.ix_(rows, columns)] + 0.5)
    return pa.table({first.name: labels, **dict(zip(labels, cells.T, strict=True))})


def _observations(data: Dataset, size: int, rng: np.random.Generator) -> pa.Table:
    picks = rng.integers(len(data), size=size)
    columns = {}
    for column in data.profile.columns:
        values = data.table[column.name].take(picks)
        if column.role == "label":
            values = pa.array([f"row {number}" for number in range(size)])
        elif pa.types.is_floating(values.type) or (
            column.type == "number" and column.distinct > _CATEGORIES
        ):
            noise = rng.normal(0, 0.3 * pc.stddev(values).as_py(), size)
            noisy = values.to_numpy() + noise
            values = pa.array(
                np.abs(noisy) if (column.minimum or 0) >= 0 else noisy, from_pandas=True
            )
        elif column.distinct > 1:  # or the rows would fall into a few patterns
            others = data.table[column.name].take(rng.integers(len(data), size=size))
            values = pc.if_else(rng.random(size) < 0.1, others, values)
        columns[column.name] = values
    return pa.table(columns)
