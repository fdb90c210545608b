"""Long columns in less memory: small integers as bytes, and text that repeats as its levels.

Each level is then looked at once.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.text import count_distinct
from service.reading.text_bytes import single_digits
from service.reading.threads import LONG_COLUMN

_SAMPLED, _SHARE_SAMPLED = 20_000, 16
_MOST_NEW = 0.4  # the share of a sample that is seen once, and so of further cells that are new
_SMALL = 2**7


def repeats(text: pa.ChunkedArray) -> bool:
    """Whether a dictionary would pay."""
    step = max(len(text) // _SAMPLED, _SHARE_SAMPLED)
    some = pa.chunked_array([chunk[::step] for chunk in text.chunks], text.type)
    once = np.count_nonzero(pc.value_counts(some).field("counts").to_numpy() == 1)
    return bool(once <= _MOST_NEW * len(some))


def encoded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """With a dictionary, if that pays."""
    pays = len(text) >= LONG_COLUMN and not is_encoded(text) and repeats(text)
    return text.dictionary_encode() if pays else text


def packed(text: pa.ChunkedArray) -> pa.DictionaryArray:
    """A part of a column, with a dictionary of its own."""
    if (digits := single_digits(text)) is not None:  # ten times faster than hashing them
        return digits
    whole = text.dictionary_encode().combine_chunks()
    return whole.cast(_levels_type(len(whole.dictionary)), safe=False)


def gathered(parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    """A column from its parts, which keeps its levels if all parts have them and they are few."""
    levels = [part.dictionary for part in parts if is_encoded(part)]
    if len(levels) < len(parts) or sum(map(len, levels)) > _MOST_NEW * sum(map(len, parts)):
        return pa.chunked_array(map(decoded, parts))
    common = _levels_type(count_distinct(pa.chunked_array(levels)))
    return pa.chunked_array([part.cast(common) for part in parts]).unify_dictionaries()


def _levels_type(count: int) -> pa.DataType:
    return pa.dictionary(pa.int8() if count < _SMALL else pa.int32(), pa.string())


def narrowed(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Answers such as 1 to 5 would otherwise take four times the size of their file."""
    if pa.types.is_int64(values.type):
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
    levels = levels_of(text)
    return text if (converted := convert(levels)).equals(levels) else spread(converted, text)


def levels_of(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Some may be unused. Plain text is its own levels."""
    return pa.chunked_array([text.chunk(0).dictionary]) if is_encoded(text) else text


def spread(values: pa.ChunkedArray, text: pa.ChunkedArray) -> pa.ChunkedArray:
    """From a value for each level to one for each cell."""
    by_level = values.combine_chunks()
    if pa.types.is_string(by_level.type):
        by_level = by_level.dictionary_encode()  # some may now be equal, or null
    return pa.chunked_array([by_level.take(chunk.indices) for chunk in text.chunks])
