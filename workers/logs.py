"""Logs as lines of JSON that hold ids and never users' data."""

import json
import logging
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any

_context: ContextVar[Mapping[str, object]] = ContextVar("log", default=MappingProxyType({}))
_FIELDS = ("job_id", "chore", "route", "status", "seconds")


@contextmanager
def log_context(**fields: object) -> Iterator[None]:
    token = _context.set({**_context.get(), **fields})
    try:
        yield
    finally:
        _context.reset(token)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **_context.get(),
            **{name: getattr(record, name) for name in _FIELDS if hasattr(record, name)},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a cell or a column's name, so it is left out.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__qualname__
            line["errno"] = getattr(error, "errno", None)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line, default=str)


def _log_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """Without its message, for the same reason."""
    logging.getLogger("warnings").warning("%s at %s:%d", category.__name__, filename, lineno)


def configure_logging(level: str) -> None:
    ours = logging.getLevelNamesMapping()[level.upper()]
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], level=max(ours, logging.WARNING), force=True)
    warnings.showwarning = _log_warning
    for package in ("service", "workers"):
        logging.getLogger(package).setLevel(ours)
