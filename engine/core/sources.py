"""Digests of the engine's own source, which key compiled code and half-finished jobs."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_ENGINE = Path(__file__).parents[1]
_TOP_LEVEL_IMPORT = re.compile(rb"^from engine\.([\w.]+) import", re.MULTILINE)


@cache
def engine_digest() -> str:
    return _digest(_ENGINE.rglob("*.py"))


@cache
def module_digest(path: Path) -> str:
    """Changes with this file and with every engine module that it imports, however indirectly."""
    seen, pending = {path}, [path]
    while pending:
        for name in _TOP_LEVEL_IMPORT.findall(pending.pop().read_bytes()):
            imported = _ENGINE.joinpath(*name.decode().split(".")).with_suffix(".py")
            if imported not in seen and imported.exists():
                seen.add(imported)
                pending.append(imported)
    return _digest(seen)


def _digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:16]
