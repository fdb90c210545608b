"""Columns of text handled by their bytes, many times faster than Arrow does it cell by cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.text import bytes_of


def may_hold(text: pa.ChunkedArray, characters: str) -> bool:
    """False only if no cell has any of these ASCII characters."""
    contents = (bytes_of(chunk)[1] for chunk in text.chunks)
    return any((content == code).any() for content in contents for code in characters.encode())


def is_visible_ascii(text: pa.ChunkedArray) -> bool:
    """True only if no cell has a space, a control character or a letter beyond ASCII."""
    contents = (bytes_of(chunk)[1].view(np.int8) for chunk in text.chunks)
    return all(content.min(initial=127) > ord(" ") for content in contents)


def commas_as_points(text: pa.ChunkedArray) -> pa.ChunkedArray:
    def changed(chunk: pa.StringArray) -> pa.StringArray:
        bounds, content = bytes_of(chunk)
        shifts = (content == ord(",")) * np.uint8(ord(".") - ord(","))
        return _assembled(chunk.is_valid(), bounds, content + shifts)

    return pa.chunked_array(map(changed, text.chunks), text.type)


def without(text: pa.ChunkedArray, words: pa.Array, any_case: bool = False) -> pa.ChunkedArray:
    """With nulls in place of these words, and no copy of the rest."""

    def changed(chunk: pa.StringArray) -> pa.StringArray:
        found = pc.is_in(pc.ascii_lower(chunk) if any_case else chunk, words)
        if not found.true_count:
            return chunk
        return _assembled(pc.and_not(chunk.is_valid(), found), *bytes_of(chunk))

    return pa.chunked_array(map(changed, text.chunks), text.type)


def _assembled(valid: pa.BooleanArray, bounds: np.ndarray, content: np.ndarray) -> pa.StringArray:
    buffers = [valid.buffers()[1], pa.py_buffer(bounds), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.string(), len(valid), buffers)
