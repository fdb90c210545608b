"""Arrow's text as NumPy's bytes, and the counting of distinct cells."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_HASHED_AT_ONCE, _PARTS = 20_000, 8
_WORD, _MOST_WORDS = 8, 16
_ODD = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(_WORD + 1)], np.uint64)


def bytes_of(text: pa.StringArray) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell begins and the last one ends, and the bytes. Nulls may have some too."""
    _, offsets, content = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    first = int(bounds[0])
    used = np.frombuffer(content or b"", np.uint8, bounds[-1] - first, first)
    return (bounds - first if first else bounds), used


def count_distinct(values: pa.ChunkedArray) -> int:
    """Of text that seldom repeats, Arrow sees only the cells that share a hash.

    It is slow on the rest, and takes over 100 bytes for each. Dictionary-encoded chunks must all
    have the same dictionary.
    """
    if pa.types.is_dictionary(values.type):
        return _count_levels(values)
    is_long_text = len(values) > _HASHED_AT_ONCE and pa.types.is_string(values.type)
    if not is_long_text or 2 * count_distinct(values[:_HASHED_AT_ONCE]) < _HASHED_AT_ONCE:
        distinct = pc.unique(values)
        return len(distinct) - distinct.null_count
    text = values.drop_null() if values.null_count else values
    hashes = np.concatenate([_hashes(chunk) for chunk in text.chunks if len(chunk)])
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return len(text)
    shared = pc.is_in(hashes, pa.array(repeated)).to_numpy(zero_copy_only=False)
    parts = (text.filter(shared & (hashes % _PARTS == part)) for part in range(_PARTS))
    return int((~shared).sum()) + sum(len(pc.unique(part)) for part in parts)


def _count_levels(text: pa.ChunkedArray) -> int:
    """Those in use, which the first few rows mostly show."""
    used = np.zeros(len(text.chunk(0).dictionary), np.bool_)
    for start in range(0, len(text), _HASHED_AT_ONCE):
        for chunk in text[start : start + _HASHED_AT_ONCE].chunks:
            used[chunk.indices.drop_null().to_numpy()] = True
        if used.all():
            break
    return int(used.sum())


def _hashes(text: pa.StringArray) -> NDArray[np.uint64]:
    bounds, content = bytes_of(text)
    padded = np.concatenate([content, np.zeros(_WORD * _MOST_WORDS, np.uint8)])
    words = np.ndarray(len(padded) - _WORD + 1, "<u8", padded, strides=(1,))
    starts, lengths = bounds[:-1].astype(np.intp), np.diff(bounds)
    hashes = np.zeros(len(text), np.uint64)
    # From the end, so that the words beyond a cell's own leave its hash at zero.
    for at in reversed(range(0, min(lengths.max(), _WORD * _MOST_WORDS), _WORD)):
        hashes += words[at:][starts] & _FIRST_BYTES.take(lengths - at, mode="clip")
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(32)
    return hashes
