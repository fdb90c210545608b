"""How far the splits of two columns agree."""

from functools import partial

import numpy as np
from scipy.special import chdtri, xlogy

from engine.core.arrays import BoolMatrix, BoolVector, IntMatrix, IntVector, Matrix
from engine.core.kernels import kernel, subroutine
from engine.core.runner import INLINE, Runner, spans
from engine.search.axes.results import pair_seconds

_LEVEL = 0.05  # for all the pairs together


def packed(upper: BoolVector) -> IntVector:
    """A split as bits, 64 rows to the word."""
    octets = np.packbits(upper)
    words = np.zeros(-(-len(octets) // 8), dtype=np.int64)
    words.view(np.uint8)[: len(octets)] = octets
    return words


def shared_rows(sides: IntMatrix, rows: int, runner: Runner = INLINE) -> IntMatrix:
    """For each pair of `packed` splits, the rows in the upper cluster of both."""
    columns = len(sides)
    blocks = spans(columns, max(1, int(0.1 / (columns * pair_seconds(rows)))))
    seconds = [len(block) * block.stop * pair_seconds(rows) for block in blocks]
    lower = np.concatenate(runner.map(partial(_count_block, sides), blocks, seconds=seconds))
    return np.maximum(lower, lower.T)


def phi_coefficients(shared: IntMatrix, rows: int) -> Matrix:
    """The correlations of the splits; rows x phi^2 is Pearson's statistic for a pair's table."""
    upper = shared.diagonal()
    spread = np.sqrt(np.maximum(upper * (rows - upper), 1))
    phi = (rows * shared - np.outer(upper, upper)) / np.outer(spread, spread)
    return np.clip(phi, -1, 1, out=phi)


def beyond_chance(shared: IntMatrix, rows: int, candidates: BoolMatrix) -> BoolMatrix:
    """Which of the candidate pairs are dependent.

    Pearson's statistic would trust two small clusters that share one row, so this uses G.
    """
    first, second = np.nonzero(np.triu(candidates, 1))
    both, upper = shared[first, second], shared.diagonal()
    cells = (both, upper[first] - both, upper[second] - both)
    margins = xlogy(upper, upper / rows) + xlogy(rows - upper, 1 - upper / rows)
    joint = sum(xlogy(cell, cell / rows) for cell in (*cells, rows - sum(cells)))
    pairs = len(shared) * (len(shared) - 1) / 2
    dependent = np.zeros_like(candidates)
    dependent[first, second] = 2 * (joint - margins[first] - margins[second]) > chdtri(
        1, _LEVEL / pairs
    )
    return dependent | dependent.T


def _count_block(sides: IntMatrix, block: range) -> IntMatrix:
    shared = np.zeros((len(block), len(sides)), dtype=np.int64)
    _count_shared(sides, block.start, shared)
    return shared


@subroutine(inline=True)
def _set_bits(word: int) -> np.int64:
    # LLVM knows this idiom, and emits the processor's own instruction.
    bits = np.uint64(word)
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel()
def _count_shared(sides: IntMatrix, first: int, shared: IntMatrix) -> None:
    for other in range(first + len(shared)):
        for column in range(max(first, other), first + len(shared)):
            both = np.int64(0)
            for word in range(sides.shape[1]):
                both += _set_bits(sides[column, word] & sides[other, word])
            shared[column - first, other] = both
