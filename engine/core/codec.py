"""Partial results and stored models as bytes: a JSON tree, with its arrays beside it in Arrow.

Takes scalars, bytes, numeric arrays, lists, tuples, dicts, and the engine's own dataclasses and
named tuples. Unlike a pickle, decoding can call nothing but those record types.
"""

import dataclasses
import json
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa


def encode(value: object) -> bytes:
    buffers: list[bytes] = []
    tree = json.dumps(_flatten(value, buffers), separators=(",", ":")).encode()
    batch = pa.record_batch({"parts": pa.array([*buffers, tree], pa.large_binary())})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def decode(content: bytes) -> Any:
    *buffers, tree = pa.ipc.open_stream(content).read_next_batch()["parts"].to_pylist()
    return _rebuild(json.loads(tree), buffers)


def _flatten(value: Any, buffers: list[bytes]) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is bytes:
        buffers.append(value)
        return ["bytes", len(buffers) - 1]
    if isinstance(value, np.generic):
        return ["scalar", value.dtype.str, value.item()]
    if kind is np.ndarray and not value.dtype.hasobject:
        order = "F" if np.isfortran(value) else "C"
        buffers.append(value.tobytes(order))
        return ["array", len(buffers) - 1, value.dtype.str, value.shape, order]
    if kind in (list, tuple):
        return [kind.__name__, [_flatten(item, buffers) for item in value]]
    if kind is dict:
        return ["dict", [_flatten(item, buffers) for item in value.items()]]
    if _is_record(kind):
        return ["record", kind.__module__, kind.__name__, _flatten(_fields(value), buffers)]
    raise TypeError(f"Cannot store a {kind.__qualname__}.")


def _rebuild(node: Any, buffers: list[bytes]) -> Any:
    if not isinstance(node, list):
        return node
    match node:
        case ["list", items]:
            return [_rebuild(item, buffers) for item in items]
        case ["tuple", items]:
            return tuple(_rebuild(item, buffers) for item in items)
        case ["dict", items]:
            return dict(_rebuild(item, buffers) for item in items)
        case ["bytes", index]:
            return buffers[index]
        case ["scalar", dtype, item]:
            return np.dtype(dtype).type(item)
        case ["array", index, dtype, shape, order]:
            return np.frombuffer(buffers[index], dtype).reshape(shape, order=order).copy(order)
        case ["record", module, name, fields] if module.startswith("engine."):
            if _is_record(kind := getattr(import_module(module), name)):
                return kind(**_rebuild(fields, buffers))
    raise ValueError(f"Cannot read a stored {node[:3]}.")


def _fields(record: Any) -> dict[str, Any]:
    if hasattr(record, "_asdict"):
        return record._asdict()
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _is_record(kind: Any) -> bool:
    return kind.__module__.startswith("engine.") and (
        dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    )
