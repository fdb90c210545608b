"""Every declared method, found in `engine/<family>/methods/`."""

from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import engine
from engine.core.method import Method


@cache
def methods() -> dict[str, type[Method]]:
    found = {}
    for path in sorted(Path(engine.__path__[0]).glob("*/methods/[!_]*.py")):
        module = import_module(f"engine.{path.parts[-3]}.methods.{path.stem}")
        for member in vars(module).values():
            if isinstance(member, type) and issubclass(member, Method) and hasattr(member, "about"):
                found[member.about.name] = member
    return found


def family_of(method: type[Method]) -> str:
    return method.__module__.split(".")[1]


def load_mathematics() -> None:
    """Import the whole engine, which compiles its kernels or loads them from the cache."""
    for module in walk_packages(engine.__path__, "engine."):
        import_module(module.name)
