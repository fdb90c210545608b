"""Bytes as text."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import TextIO

import bytesense

from engine.core.errors import InputError
from service.reading.refusals import option_needed

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]
_CONVINCING = 0.65  # any less, and a lone £ passes for Japanese, or Genève for the Czech Genčve


def detect_encoding(path: Path) -> tuple[str, list[str]]:
    """The encoding, with a note unless it is UTF-8."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 2**16), b"")
        found = bytesense.detect_stream(
            # It copies all that it is shown, and more ASCII would tell it nothing.
            chain(islice(blocks, 1), filterfalse(bytes.isascii, blocks)),
            cp_isolation=_UNICODE + _CODE_PAGES,
            encoding_hint="utf-8",
            min_confidence=_CONVINCING,
        )
    if found.status == "binary":
        detail = "The file is not text. Set 'encoding', or send CSV, xlsx, ods, Parquet or JSON."
        raise InputError("unsupported_format", detail)
    encoding = (found.encoding or "cp1252").replace("_", "-")
    # Text that belies its byte-order mark is refused when it is read, with the line.
    if encoding in ("ascii", "utf-8", "utf-8-sig") or found.status == "invalid":
        return "utf-8", []
    return encoding, [f"The text was decoded as {encoding}; set 'encoding' if it is misspelled."]


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """With one kind of line end, and without a byte-order mark."""
    reopen = partial(path.open, encoding=encoding)
    try:
        with reopen() as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
    except UnicodeError:
        line = 1
        with suppress(UnicodeError), reopen(errors="replace") as text:
            line = next((number for number, each in enumerate(text, 1) if "\ufffd" in each), 1)
        detail = (
            f"Line {line} is not {encoding} text. Set 'encoding' (such as cp1252), or save the "
            "table as CSV in UTF-8, a workbook, Parquet or JSON."
        )
        raise option_needed("wrong_encoding", detail, "encoding") from None
