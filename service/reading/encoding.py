"""Bytes as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

from engine.core.errors import quoted
from service.reading.refusals import option_needed

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# One Windows code page for each script. A second Latin one would often turn Genève into Genčve.
_CODE_PAGES = ["cp1252", "cp1251", "cp1253", "cp932", "cp949", "gb18030"]
_WORDS = re.compile(rb'[A-Za-z\x80-\xff][^,;\t\r\n"]*')
_BLOCK = 2**16


def detect_encoding(path: Path) -> tuple[str, list[str]]:
    """The encoding, with a note unless it is UTF-8."""
    import chardet

    sample = _telling_cells(path)
    found = chardet.detect(sample, include_encodings=_UNICODE + _CODE_PAGES)["encoding"]
    encoding = (found or "ascii").lower()
    if encoding.startswith(("ascii", "utf-8")):
        return "utf-8", []
    words = re.findall(r"\w{0,20}[^\0-\x7f\ufeff]\w{0,20}", sample.decode(encoding, "ignore"))
    check = (
        f"; set 'encoding' (such as cp1250) if {quoted(words, most=4)} is misspelled"
        if words
        else ""
    )
    return encoding, [f"The text was decoded as {encoding}{check}."]


def _telling_cells(path: Path) -> bytes:
    """Numbers say nothing of an encoding, and the one accent may come late in a long file."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            if b"\0" in block:
                return block
            if not block.isascii():
                cells = dict.fromkeys(_WORDS.findall(block))
                plain = [cell for cell in cells if cell.isascii()][:10]
                return b" ".join([*(cell for cell in cells if not cell.isascii()), *plain])
    return b""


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
