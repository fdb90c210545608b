"""Compiled loops.

A `kernel` is called from Python. It is compiled on import for exactly its annotated types, so
importing the engine once compiles everything and no job meets a compiler. A `subroutine` is called
only from compiled code, and must be defined above the kernels that use it.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types

from engine.core.sources import module_digest

_CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or Path.home() / ".cache" / "partita")
_SCALARS = {
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    np.random.Generator: types.npy_rng,
}
# Enough to vectorise sums, without fastmath's assumption that nothing is NaN or infinite.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def kernel[Function: Callable[..., Any]](
    *, reorder: bool = False
) -> Callable[[Function], Function]:
    """Compile for scalars, generators, writable C-ordered `arrays` and named tuples of those."""

    def compile_now(function: Function) -> Function:
        hints = get_type_hints(function, include_extras=True)
        signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
        # numba's own key misses edits to callees in other files.
        numba.config.CACHE_DIR = str(_CACHE / module_digest(Path(function.__code__.co_filename)))
        return numba.njit([signature], cache=True, **_options(reorder))(function)

    return compile_now


def subroutine[Function: Callable[..., Any]](
    *, reorder: bool = False, inline: bool = False
) -> Callable[[Function], Function]:
    return numba.njit(inline="always" if inline else "never", **_options(reorder))


def _options(reorder: bool) -> dict[str, Any]:
    # Holding the GIL would starve the thread that renews a worker's lease.
    return {"nogil": True, "error_model": "numpy", "fastmath": _REORDERING if reorder else False}


def _numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if get_origin(hint) is Annotated:
        _, dtype, dimensions = get_args(hint)
        return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")
    fields = get_type_hints(hint, include_extras=True).values()
    return types.BaseTuple.from_types([_numba_type(field) for field in fields], hint)
