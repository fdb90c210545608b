"""How paired rows differ: neighbours in a graph, or rows a lag apart."""

import numpy as np

from engine.components.loops import differences
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import checkpoint, spans

_BLOCK_CELLS, _FEWEST_PAIRS = 50_000, 512  # a block stays in the cache


def difference_products(
    points: Matrix, first: IntVector, second: IntVector, weights: Vector | None = None
) -> Matrix:
    """The weighted sums of squares and products of the pairs' differences."""
    points, width = np.ascontiguousarray(points), points.shape[1]
    # Kernels take only writable arrays, and SciPy's trees hand out others.
    first, second = (np.require(each, requirements=["C", "W"]) for each in (first, second))
    size = max(_BLOCK_CELLS // width, _FEWEST_PAIRS)
    products, buffer, ones = np.zeros((width, width)), np.empty((size, width)), np.ones(size)
    for span in spans(len(first), size):
        checkpoint()
        part, block = slice(span.start, span.stop), buffer[: len(span)]
        roots = ones if weights is None else np.sqrt(weights[part])
        differences(points, first[part], second[part], roots, block)
        products += block.T @ block
    return products
