"""Whether a file has one cell a line, and what looks like a separator is part of the cells."""

import re
from itertools import takewhile

from engine.core.errors import InputError
from service.reading.dialect import Dialect
from service.reading.options import ReadOptions
from service.reading.refusals import option_needed
from service.reading.spellings import kind_of

_SET_APART = re.compile(r'" +\S|\S +"|\S[ \t]{2,}\S')
_TITLE = re.compile(r"(?i)(?!.*( (in|en|per) |[(\[%$€£]))\S+ \S+ \S")  # three words, and no unit
_NAMES_A_TABLE = re.compile(
    r"(?i)^table \d|\b(data( ?set)?|results|measurements|survey|pairs|données|datos|daten)[ :\d]*$"
)
_TELLING = 30  # different pairs of decimals, of which one would mostly begin with a zero


def is_single_column(lines: list[str], dialect: Dialect, options: ReadOptions) -> bool:
    values = [line.strip() for line in lines if kind_of(line) in ("number", "date")]
    words = [line.strip() for line in lines if kind_of(line) == "word"]
    if len(values) < len(words):
        return dialect.separator == " " and _are_phrases(lines, dialect)
    if not (split := [value for value in values if dialect.separator in value]):
        return True
    top = takewhile(lambda line: line != split[0], map(str.strip, lines))
    if above := [line for line in top if kind_of(line) == "word"]:
        # 1,5 or 3 May 2020 is one value unless the header has names for its parts.
        names, parts = (line.count(dialect.separator) for line in (above[-1], split[0]))
        is_open = not (names or options.header or options.decimal == ",")
        if is_open and _may_be_titled_pairs(above[-1], values):
            raise _one_or_two(split[0], "comma")
        return not names or (names != parts and kind_of(split[0]) == "date")
    if kind_of(split[0]) == "date":
        return True
    if any("number" in map(kind_of, line.split(dialect.separator)) for line in words):
        return False  # a row such as 3,-4
    if dialect.separator != "," or options.header:
        return False
    if len(split) < len(lines) - len(words) or any(re.search(r",0\d", value) for value in split):
        return True
    raise _one_or_two(split[0], "comma")


def _may_be_titled_pairs(heading: str, values: list[str]) -> bool:
    pairs = [re.fullmatch(r"-?\d+,(0|[1-9]\d*)", value) for value in values]
    if not all(pairs):
        return False
    if _NAMES_A_TABLE.search(heading):
        return True
    ends = {pair[1] for pair in pairs if pair}
    if set(map(len, ends)) in ({1}, {3}):
        return False
    return len(ends) >= _TELLING or bool(_TITLE.match(heading))


def _one_or_two(line: str, separator: str) -> InputError:
    detail = (
        f"'{line[:100]}' could be one cell or two. Set separator=none or separator={separator}."
    )
    return option_needed("ambiguous_separator", detail, "separator")


def _are_phrases(lines: list[str], dialect: Dialect) -> bool:
    """A table's lines have equally many words, or words set apart, or numbers."""
    rows = [cells or [""] for _, cells in dialect.records(map(dialect.regular, lines))]
    if _SET_APART.search("".join(lines)):
        return False
    numeric = [any(kind_of(cell) == "number" for cell in row) for row in rows]
    if len(lengths := set(map(len, rows))) == 1:
        if lengths == {2} and not any(numeric):
            raise _one_or_two(lines[-1].strip(), "space")  # as of "John Smith"
        return False
    lower = numeric[len(rows) // 2 :]
    if 2 * sum(lower) < len(lower):
        return True
    # Under a single name, the words of "Group 1" or "5 kg" repeat, and rows' labels would not.
    words = [cell for row in rows[1:] for cell in row if kind_of(cell) == "word"]
    return len(rows[0]) == 1 and numeric[1] and len(set(words)) < len(words)
