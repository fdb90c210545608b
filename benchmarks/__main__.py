"""`python -m benchmarks [NAME ...]`: time Partita on one worker.

A name is a module of `speed`, for a comparison with peers, or a method, for its example through
each interface. With no names, all are run.
"""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from benchmarks import every_method, speed
from benchmarks.harness import Comparison, print_table
from engine.catalog import methods
from tests.support.servers import serve


def comparisons(names: list[str]) -> Iterator[Comparison]:
    with TemporaryDirectory() as directory, serve(f"{directory}/data", workers=1) as api:
        for name in names:
            yield from import_module(f"benchmarks.speed.{name}").measure(api)


def row(each: Comparison) -> list[str]:
    return [
        each.work,
        f"{each.seconds:.3g} s",
        f"{each.peer}: {each.peer_seconds:,.4g} s",
        f"{each.ratio:,.0f}x" if each.ratio >= 20 else f"{each.ratio:.2f}x",
        f"{each.target:,g}x" + ("" if each.ratio >= each.target else " **missed**"),
        "yes" if each.agrees else "**no**",
    ]


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*(module.name for module in iter_modules(speed.__path__)), *methods()]
    if modules := [name for name in chosen if find_spec(f"benchmarks.speed.{name}")]:
        header = ["work", "Partita", "peer", "ratio", "target", "answers agree"]
        print_table(header, map(row, comparisons(list(dict.fromkeys(modules)))))
    if examples := [name for name in methods() if name in chosen]:
        print_table(every_method.HEADER, every_method.rows(examples))
