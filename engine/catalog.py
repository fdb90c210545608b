"""Every declared method, each in `engine/<family>/methods/<name>.py`."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from engine.core.method import Method

_ROOT = Path(__file__).parent


class Catalog(Mapping[str, type[Method]]):
    """Imports a declaration when it is asked for, since a command needs only one."""

    def __init__(self) -> None:
        paths = sorted(_ROOT.glob("*/methods/[!_]*.py"))
        self.modules = {path.stem: f"engine.{path.parts[-3]}.methods.{path.stem}" for path in paths}

    def __getitem__(self, name: str) -> type[Method]:
        return _declared_in(self.modules[name], name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.modules)

    def __len__(self) -> int:
        return len(self.modules)


@cache
def methods() -> Catalog:
    return Catalog()


@cache
def _declared_in(module: str, name: str) -> type[Method]:
    for member in vars(import_module(module)).values():
        if isinstance(member, type) and hasattr(member, "about") and member.about.name == name:
            return member
    raise ImportError(f"{module} must declare a method named '{name}'.")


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
