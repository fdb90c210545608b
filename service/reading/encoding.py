"""Bytes as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from service.reading.refusals import option_needed

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# What Windows programs write. Rarer candidates win by chance when a file has few accents.
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]
_BLOCK = 2**16


def detect_encoding(path: Path) -> tuple[str, list[str]]:
    """The encoding, with a note unless it is UTF-8."""
    import chardet

    with path.open("rb") as file:
        # Only lines that say anything: the one accent may come late in a long file.
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        telling = b"\n".join(
            filter(_is_telling, next(filter(_is_telling, blocks), b"").split(b"\n"))
        )
    found = chardet.detect(telling, include_encodings=_UNICODE + _CODE_PAGES)["encoding"]
    encoding = (found or "ascii").lower()
    if encoding.startswith(("ascii", "utf-8")):
        return "utf-8", []
    word = re.search(r"\w{0,20}[^\0-\x7f\ufeff]\w{0,20}", telling.decode(encoding, "ignore"))
    check = f"; set 'encoding' if '{word[0]}' is misspelled" if word else ""
    return encoding, [f"The text was decoded as {encoding}{check}."]


def _is_telling(content: bytes) -> bool:
    return not content.isascii() or b"\0" in content


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """With one kind of line end, and without a byte-order mark."""
    reopen = partial(path.open, encoding=encoding)
    try:
        with reopen() as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
    except UnicodeDecodeError:
        with reopen(errors="replace") as text:
            line = next((number for number, each in enumerate(text, 1) if "\ufffd" in each), 1)
        detail = (
            f"Line {line} is not {encoding} text. Set 'encoding' (such as cp1252), or save the "
            "table as CSV in UTF-8, a workbook, Parquet or JSON."
        )
        raise option_needed("wrong_encoding", detail, "encoding") from None
    except UnicodeError as error:
        detail = f"The file is not {encoding} text ({error}). Set another 'encoding'."
        raise option_needed("wrong_encoding", detail, "encoding") from None
