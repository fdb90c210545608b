"""Work on a second core. Arrow and NumPy let go of the GIL while they compute."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

_THREADS = 2  # each one more holds another column twice over
LONG_COLUMN = 20_000  # on shorter ones, threads mostly wait for the GIL


def map_ahead[Item, Value](
    function: Callable[[Item], Value], items: Iterable[Item], threaded: bool
) -> Iterator[Value]:
    """Like `map`, but if `threaded`, working a few items ahead."""
    if not threaded:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        yield from pool.map(function, items, buffersize=2 * _THREADS)
