"""How people write numbers, dates and missing values. Patterns suit both `re` and Arrow."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Kind = Literal["missing", "number", "date", "word"]

_MISSING_WORDS = "na n/a n.a. n.a #n/a #na <na> nan -nan nat null (null) none nil missing (blank)"
_MISSING_MARKS = ["", "-", "--", "---", "\u2013", "\u2014", "\u2212", ".", "..", "...", "…", "?"]
MISSING = frozenset([*_MISSING_WORDS.split(), *_MISSING_MARKS, "\\n"])

SPACES = " \t\n\r\0\x1a\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
CURRENCIES = "$€£¥₹"
UNIT = r"°[CF]?|[kcmnµμd]?[gmlsL][23²³]?(?:/\w+)?|years?|days?|min|h|mm?Hg"
MEASURE = re.compile(rf"-?(?:[\d.,]+(?: |(?=°))|\d+[.,]\d+)(?P<unit>{UNIT})")
# Not #ff0, #1 hit, #DIV/0! or "# of visits".
COMMENT = re.compile(r"\s*(```|sep=|#(?!\d|\w+$|\w*[,;\t|]|N/A|[A-Z/0]+[!?]| ?of ))")


def _number(decimal: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[+-]?(?:(?:{digits})(?:[eE][+-]?\d+)?|(?i:inf|infinity))$"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}  # by decimal mark
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
DECORATED = r"[^ -~]|[%$()]|\d-$|^[+-] "

_ANY_NUMBER = re.compile("|".join(NUMBER.values()), re.ASCII)
_TYPOGRAPHY = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
    | dict.fromkeys("\u2212\u2013\u2010\u2011", "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u202f", " ")
    | {"\u2019": "'", "∞": "inf"}
)
_UNITS = re.compile(rf" ?[%{CURRENCIES}] ?")

_MONTHS = "january february march april may june july august september october november december"
MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?, )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_DATES = [
    re.compile(day + _TIME, re.IGNORECASE | re.ASCII)
    for day in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)"  # a version number
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark){_YEAR}",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
    )
]


def plain_number(cell: str) -> str:
    """Without typography, currency or accountants' signs; a percentage becomes a fraction."""
    cell = cell.translate(_TYPOGRAPHY)
    percentage = "%" in cell
    cell = _UNITS.sub("", cell, count=1)
    if cell[:1] == "(" and cell[-1] == ")":
        cell = "-" + cell[1:-1]
    elif cell[-1:] == "-" or cell[:2] == "- ":
        cell = "-" + cell.replace("-", "", 1).strip()
    # By the exponent, since 0.07 is not 7 / 100 for every such pair of floats.
    return cell + "e-2" * percentage


def date_parts(cell: str) -> dict[str, str | None] | None:
    for pattern in _DATES:
        if match := pattern.fullmatch(cell):
            return match.groupdict()
    return None


def kind_of(cell: str) -> Kind:
    return _kind_of(cell.strip(SPACES)[:100])


@lru_cache(maxsize=4096)
def _kind_of(cell: str) -> Kind:
    if cell.lower() in MISSING:
        return "missing"
    if _ANY_NUMBER.match(cell) or _ANY_NUMBER.match(plain_number(cell)):
        return "number"
    return "date" if date_parts(cell) else "word"


def unquoted(lines: str, quote: str) -> str:
    """What stands outside quotes."""
    return "".join(lines.split(quote)[::2])


def quotes_all_text(lines: str) -> bool:
    """As R does, which tells a missing NA from the text "NA"."""
    words = set(re.findall(r"[^\W\d]+", unquoted(lines, '"')))
    return lines[:1] == '"' and words <= {"NA", "NaN", "Inf", "TRUE", "FALSE", "e", "E"}


def plain_text(cell: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", cell.replace("\u00a0", " ").strip(SPACES))
