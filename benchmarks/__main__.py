"""`python -m benchmarks [NAME ...]`: time Partita on one worker beside its peers."""

import sys
from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from benchmarks import speed
from benchmarks.harness import Comparison, print_table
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
    chosen = sys.argv[1:] or [module.name for module in iter_modules(speed.__path__)]
    header = ["work", "Partita", "peer", "ratio", "target", "answers agree"]
    print_table(header, map(row, comparisons(chosen)))
