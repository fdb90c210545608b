"""Every declared method, found in `engine/<family>/methods/`."""

from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from engine.core.method import Method

_ROOT = Path(__file__).parent


@cache
def methods() -> dict[str, type[Method]]:
    found = {}
    for path in sorted(_ROOT.glob("*/methods/[!_]*.py")):
        module = import_module(f"engine.{path.parts[-3]}.methods.{path.stem}")
        for member in vars(module).values():
            if isinstance(member, type) and issubclass(member, Method) and hasattr(member, "about"):
                found[member.about.name] = member
    return found


def family_of(method: type[Method]) -> str:
    return method.__module__.split(".")[1]


def packages() -> list[str]:
    """The engine's packages, largest first."""
    sizes = {
        path.parent: sum(module.stat().st_size for module in path.parent.glob("*.py"))
        for path in sorted(_ROOT.rglob("__init__.py"))
    }
    ordered = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [".".join(path.relative_to(_ROOT.parent).parts) for path in ordered]


def load_package(name: str) -> None:
    """Import each of its modules, which compiles their kernels or loads them from the cache."""
    for module in iter_modules(import_module(name).__path__, f"{name}."):
        import_module(module.name)
