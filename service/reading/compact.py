"""Long columns in less memory: small integers as bytes, and text that repeats as its levels.

Each level is then looked at once.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.reading.threads import LONG_COLUMN

_SAMPLED = 20_000
_MOST_NEW = 0.4  # the share of a sample that is seen once, and so of further cells that are new


def encoded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """With a dictionary, if that pays."""
    if len(text) < LONG_COLUMN or is_encoded(text):
        return text
    step = len(text) // _SAMPLED or 1
    some = pa.chunked_array([chunk[::step] for chunk in text.chunks], text.type)
    once = np.count_nonzero(pc.value_counts(some).field("counts").to_numpy() == 1)
    return text if once > _MOST_NEW * len(some) else text.dictionary_encode()


def narrowed(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Answers such as 1 to 5 would otherwise take four times the size of their file."""
    if len(values) >= LONG_COLUMN and pa.types.is_integer(values.type):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.int8())
    return values


def is_encoded(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_dictionary(cells.type)


def decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_int8(cells.type):
        return cells.cast(pa.int64())
    return cells.cast(pa.string()) if is_encoded(cells) else cells


def each_cell(
    text: pa.ChunkedArray, convert: Callable[[pa.ChunkedArray], pa.ChunkedArray]
) -> pa.ChunkedArray:
    """`convert` takes plain text, treats each cell alone, and leaves nulls null."""
    if not is_encoded(text):
        return convert(text)
    levels = pa.chunked_array([text.chunk(0).dictionary])
    if (converted := convert(levels)).equals(levels):
        return text
    by_level = converted.combine_chunks()
    if pa.types.is_string(by_level.type):
        by_level = by_level.dictionary_encode()  # some may now be equal, or null
    return pa.chunked_array([by_level.take(chunk.indices) for chunk in text.chunks])
