"""Bytes as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import TextIO

import chardet

from engine.core.errors import InputError
from service.reading.refusals import option_needed

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = [f"cp{n}" for n in (*range(1250, 1258), 874, 932, 949)] + ["gb18030", "big5"]
_WESTERN = "cp1252"
# A code page's lead over the Western one. Czech has a slight one on Genève, and Polish on £.
_SLIGHT, _CLEAR = 0.01, 0.04


def detect_encoding(path: Path) -> tuple[str, list[str]]:
    """The encoding, with a note unless it is UTF-8."""
    sample = _sample(path)
    ranking = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )
    if (encoding := ranking[0]["encoding"]) is None:
        detail = "The file is not text. Set 'encoding', or send CSV, xlsx, ods, Parquet or JSON."
        raise InputError("unsupported_format", detail)
    if encoding in ("ascii", "utf-8", "utf-8-sig"):
        return "utf-8", []
    spelled = partial(sample.decode, errors="replace")
    western = (each for each in ranking if spelled(each["encoding"] or "") == spelled(_WESTERN))
    lead = ranking[0]["confidence"] - max((each["confidence"] for each in western), default=0)
    if _SLIGHT < lead <= _CLEAR:
        raise _which_of(path, encoding, _WESTERN)
    encoding = encoding if lead > _CLEAR else _WESTERN
    return encoding, [f"The text was decoded as {encoding}; set 'encoding' if it is misspelled."]


def _sample(path: Path) -> bytes:
    """The first different cells beyond ASCII. A table's numbers would drown them."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 2**16), b"")
        window = list(islice(dropwhile(_is_plain, blocks), 3))
    cells = dict.fromkeys(re.findall(rb"(?s).[^,;\t\n]*", b"".join(window)))
    return b"".join(cell for cell in cells if not _is_plain(cell))


def _is_plain(content: bytes) -> bool:
    return content.isascii() and b"\0" not in content[:2]  # as UTF-16 would have


def _which_of(path: Path, one: str, other: str) -> InputError:
    with path.open("rb") as file:
        line, (this, that) = next(
            (number, texts)
            for number, content in enumerate(file, 1)
            for cell in re.split(rb"[,;\t\r\n]", content)
            if len(set(texts := [cell.decode(each, "replace") for each in (one, other)])) > 1
        )
    detail = (
        f"Line {line} has '{this[:100]}' in {one}, or '{that[:100]}' in {other}. "
        f"Set encoding={one} or encoding={other}, or save the file in UTF-8."
    )
    return option_needed("ambiguous_encoding", detail, "encoding")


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
