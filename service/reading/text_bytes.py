"""Columns of text handled by their bytes, many times faster than Arrow does it cell by cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import BoolVector
from engine.core.text import bytes_of


def may_hold(text: pa.ChunkedArray, characters: str) -> bool:
    """False only if no cell has any of these ASCII characters."""
    contents = (bytes_of(chunk)[1] for chunk in text.chunks)
    return any((content == code).any() for content in contents for code in characters.encode())


def is_ascii(text: pa.ChunkedArray) -> bool:
    return all(bytes_of(chunk)[1].max(initial=0) < 128 for chunk in text.chunks)


def is_visible_ascii(text: pa.ChunkedArray) -> bool:
    """True only if no cell has a space, a control character or a letter beyond ASCII."""
    contents = (bytes_of(chunk)[1].view(np.int8) for chunk in text.chunks)
    return all(content.min(initial=127) > ord(" ") for content in contents)


def single_digits(text: pa.ChunkedArray) -> pa.DictionaryArray | None:
    """With a dictionary, if that is what all cells but the nulls are."""
    contents = []
    for chunk in text.chunks:
        bounds, content = bytes_of(chunk)
        if len(content) != len(chunk) - chunk.null_count or np.diff(bounds).max(initial=0) > 1:
            return None
        contents.append(content.data)
    joined = b"".join(contents)
    codes = np.frombuffer(joined, np.uint8) - np.uint8(ord("0"))
    if (highest := int(codes.max(initial=0))) > 9:
        return None
    used = [digit for digit in range(10) if ord("0") + digit in joined]
    for unused in sorted(set(range(highest)) - set(used), reverse=True):
        codes -= codes > unused
    valid = text.is_valid().combine_chunks()
    stored = pa.allocate_buffer(len(text))  # NumPy's memory would not serve Arrow again
    in_place = np.frombuffer(stored, np.uint8)
    in_place[:] = 0
    in_place[valid.to_numpy(zero_copy_only=False) if text.null_count else slice(None)] = codes
    indices = pa.Array.from_buffers(pa.int8(), len(text), [valid.buffers()[1], stored])
    levels = pa.array(map(str, used), pa.string())
    return pa.DictionaryArray.from_arrays(indices, levels, safe=False)


def commas_as_points(text: pa.ChunkedArray) -> pa.ChunkedArray:
    def changed(chunk: pa.StringArray) -> pa.StringArray:
        bounds, content = bytes_of(chunk)
        shifts = (content == ord(",")) * np.uint8(ord(".") - ord(","))
        return _assembled(chunk.is_valid(), bounds, content + shifts)

    return pa.chunked_array(map(changed, text.chunks), text.type)


def without(text: pa.ChunkedArray, words: pa.Array, any_case: bool = False) -> pa.ChunkedArray:
    """With nulls in place of these words, and no copy of the rest."""

    longest = pc.max(pc.binary_length(words)).as_py()

    def are_words(cells: pa.StringArray) -> BoolVector:
        found = pc.is_in(pc.ascii_lower(cells) if any_case else cells, words)
        return found.to_numpy(zero_copy_only=False)

    def changed(chunk: pa.StringArray) -> pa.StringArray:
        bounds, content = bytes_of(chunk)
        found = np.diff(bounds) <= longest
        if 2 * len(short := np.flatnonzero(found)) > len(chunk):
            found = are_words(chunk)
        else:
            found[short] = are_words(chunk.take(short))
        if not found.any():
            return chunk
        return _assembled(pc.and_not(chunk.is_valid(), _bits(found)), bounds, content)

    return pa.chunked_array(map(changed, text.chunks), text.type)


def _bits(mask: BoolVector) -> pa.BooleanArray:
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits])


def _assembled(valid: pa.BooleanArray, bounds: np.ndarray, content: np.ndarray) -> pa.StringArray:
    buffers = [valid.buffers()[1], pa.py_buffer(bounds), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.string(), len(valid), buffers)
