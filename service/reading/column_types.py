"""One column of cells as numbers, dates or categories."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.reading.cells import (
    NO_TEXT,
    Column,
    Doubt,
    filled,
    marked,
    matching,
    only,
    rewrite,
    sample,
)
from service.reading.dates import read_dates, spell_out, stored_dates
from service.reading.numbers import (
    are_codes,
    code_or_number,
    common_unit,
    read_numbers,
    read_plain,
    stored_numbers,
)
from service.reading.options import DateOrder, DecimalMark, DeclaredType
from service.reading.spellings import MISSING, SPACES, Kind, kind_of, plain_text

_MISSING = pa.array(sorted(MISSING))
_EMPTY = pa.array([""])
_NOT_PLAIN = "\\pM|[\u00a0\u1100-\u11ff\u2126\u212a\u212b]"
_ROWS_COMPARED, _MOST_LEVELS_COMPARED = 100_000, 1000


@dataclass(frozen=True, kw_only=True)
class Rules:
    type: DeclaredType | None = None
    missing: Sequence[str] = ()
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


def type_column(cells: pa.ChunkedArray, rules: Rules) -> Column | Doubt:
    """`cells` are text, or numbers or dates that their format has typed."""
    if pa.types.is_string(cells.type):
        column = _from_text(cells, rules)
    else:
        column = _from_typed(cells, rules)
    if isinstance(column, Doubt):
        return column
    if rules.missing and _holds_numbers(column.values):
        codes = [code for code in map(_as_number, rules.missing) if code is not None]
        values = only(column.values, ~np.isin(column.values.to_numpy(), codes))
        column = replace(column, values=values)
    if rules.type:
        column = replace(column, role="label" if rules.type == "label" else "data")
    return column


def _holds_numbers(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def _as_number(code: str) -> float | None:
    try:
        return float(code)
    except ValueError:
        return None


def _from_typed(cells: pa.ChunkedArray, rules: Rules) -> Column | Doubt:
    if _holds_numbers(cells):
        kind, values = "number", stored_numbers(cells.cast(pa.float64(), safe=False), cells)
    else:
        kind, values = "date", stored_dates(cells)
    if rules.type in (None, kind) and (kind == "number" or not rules.missing):
        return Column(values=values)
    return _from_text(values.cast(pa.string()), replace(rules, decimal="."))


def _from_text(text: pa.ChunkedArray, rules: Rules) -> Column | Doubt:
    if rules.missing:
        text = _without(pc.utf8_trim(text, SPACES), pa.array(rules.missing, pa.string()))
    if rules.type in ("category", "label"):
        return _categories(pc.utf8_trim(text, SPACES))
    if rules.type != "date" and (column := _plain_numbers(text, rules)):
        return column

    text = pc.utf8_trim(text, SPACES)
    present = _without(text, _MISSING, pc.ascii_lower(text))
    if not filled(present) and not rules.type:
        if marked(pc.equal(pc.ascii_lower(text), "none")).any():
            return _categories(text)
        return Column(values=present.cast(pa.float64()))
    if rules.type == "number" and (unit := common_unit(present)):
        return _measurements(present, unit, rules)
    kind = rules.type or _likely_kind(present)
    if kind == "number":
        if column := _plain_numbers(present, rules):
            is_text = isinstance(column, Column) and not _holds_numbers(column.values)
            return _codes(text) if is_text else column
        column, doubt = read_numbers(present, rules.decimal)
        if not rules.type and are_codes(present, column.values):
            return _codes(text)
    elif kind == "date":
        days = rewrite(present, r"^(\d{5}|\d{8})$", spell_out) if rules.type else present
        column, doubt = read_dates(days, rules.date_order)
        if days is not present:
            column.remarks.append("whole numbers were read as dates.")
    else:
        return _categories(text)
    if rules.type or _strays_are_few(column):
        return doubt or column
    remarks = [f"{kind}s are mixed with much other text, so all were kept as text."]
    return _categories(text, remarks if filled(column.values) else [])


def _measurements(text: pa.ChunkedArray, unit: str, rules: Rules) -> Column | Doubt:
    """A number without the unit is stray, unless zero: beside 5 m it may be 800,000."""
    suffix = rf"(\d) ?\Q{unit}\E$"
    bare = pc.replace_substring_regex(only(text, matching(text, f"{suffix}|^0$")), suffix, r"\1")
    column, doubt = read_numbers(bare, rules.decimal)
    strays = only(text, marked(column.values.is_null()))
    remarks = [*column.remarks, f"the unit {unit} was removed."]
    return doubt or replace(column, strays=strays if filled(strays) else None, remarks=remarks)


def _plain_numbers(text: pa.ChunkedArray, rules: Rules) -> Column | Doubt | None:
    first = text[0].as_py() or "".join(sample(text[:100], 1))
    if kind_of(first) in ("word", "date"):
        return None
    if not rules.type and (doubt := code_or_number(text, first)):
        return doubt
    column = read_plain(text, rules.decimal)
    if column and not rules.type and are_codes(text, column.values):
        return _codes(text)
    return column


def _without(
    text: pa.ChunkedArray, words: pa.Array, folded: pa.ChunkedArray | None = None
) -> pa.ChunkedArray:
    found = pc.is_in(text if folded is None else folded, words)
    return pc.if_else(found, NO_TEXT, text) if pc.any(found).as_py() else text


def _likely_kind(present: pa.ChunkedArray) -> Kind:
    kinds = Counter(map(kind_of, cells := sample(present)))
    if set(kinds) == {"word"} and kinds["word"] < filled(present):
        # One common word, such as "<LOD", may hide the numbers.
        searched = present if len(set(cells)) < len(cells) else present[:_ROWS_COMPARED]
        kinds = Counter(map(kind_of, sample(pc.unique(searched))))
    if kinds["date"] > kinds["number"]:
        return "date"
    return "number" if kinds["number"] else "word"


def _strays_are_few(column: Column) -> bool:
    if column.strays is None or 4 * filled(column.strays) <= filled(column.values):
        return True
    words, values = (pc.count_distinct(each).as_py() for each in (column.strays, column.values))
    return words < min(values, 4) or (words == 1 and filled(column.strays) <= filled(column.values))


def _codes(text: pa.ChunkedArray) -> Column:
    return _categories(text, ["codes such as 007, or very long ones, were kept as text."])


def _categories(text: pa.ChunkedArray, remarks: Sequence[str] = ()) -> Column:
    text = _without(text, _EMPTY)
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = rewrite(text, _NOT_PLAIN, plain_text)
    remarks = list(remarks)
    if len(levels := pc.unique(text[:_ROWS_COMPARED])) <= _MOST_LEVELS_COMPARED:
        remarks += _level_remarks(levels.drop_null().to_pylist())
    return Column(values=text, remarks=remarks)


def _level_remarks(levels: list[str]) -> list[str]:
    remarks = [
        f"'{level}' was kept as a category; declare it missing if it is."
        for level in levels
        if level.lower() in MISSING
    ]
    seen: dict[str, str] = {}
    for level in levels:
        other = seen.setdefault(unicodedata.normalize("NFKC", level).casefold().rstrip("."), level)
        if other != level:
            return [*remarks, f"'{other[:40]}' and '{level[:40]}' look alike but were kept apart."]
    return remarks
