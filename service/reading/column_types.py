"""One column of cells as numbers, dates or categories."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.profile import column_type
from engine.core.text import count_distinct
from service.reading.cells import (
    Column,
    Doubt,
    filled,
    marked,
    matching,
    only,
    rewrite,
    sample,
    trimmed,
)
from service.reading.compact import (
    decoded,
    each_cell,
    encoded,
    is_encoded,
    levels_of,
    narrowed,
    spread,
)
from service.reading.dates import read_dates, read_iso_dates, spell_out, stored_dates
from service.reading.numbers import (
    are_codes,
    code_or_number,
    common_unit,
    read_numbers,
    read_plain,
    stored_numbers,
)
from service.reading.options import DateOrder, DecimalMark, DeclaredType
from service.reading.spellings import MISSING, Kind, kind_of, plain_text
from service.reading.text_bytes import is_ascii, without
from service.reading.threads import LONG_COLUMN

_MISSING = pa.array(sorted(MISSING))
_EMPTY = pa.array([""])
_NOT_PLAIN = "\\pM|[\u00a0\u1100-\u11ff\u2126\u212a\u212b]"
_DIGITS_OF_A_DAY = r"^(\d{5}|\d{8})$"
_ROWS_COMPARED, _MOST_LEVELS_COMPARED = 100_000, 1000
_ROWS_GLANCED_AT = 500


@dataclass(frozen=True, kw_only=True)
class Rules:
    type: DeclaredType | None = None
    missing: Sequence[str] = ()
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


def type_column(cells: pa.ChunkedArray, rules: Rules) -> Column | Doubt:
    """`cells` are text, or numbers or dates that their format has typed."""
    if column_type(cells.type) == "category":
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
        codes = pa.array(rules.missing, pa.string())
        text = each_cell(text, lambda cells: without(trimmed(cells), codes))
    if rules.type in ("category", "label"):
        return _categories(each_cell(encoded(text), trimmed))
    if column := (_plain_levels if is_encoded(text) else _plain_cells)(text, rules):
        return column

    text = each_cell(encoded(text), trimmed)
    present = each_cell(text, partial(without, words=_MISSING, any_case=True))
    if not filled(present) and not rules.type:
        if matching(text, "(?i)^none$").any():
            return _categories(text)
        return Column(values=pa.chunked_array([pa.nulls(len(text), pa.float64())]))
    if rules.type == "number" and (unit := common_unit(present)):
        return _measurements(decoded(present), unit, rules)
    kind = rules.type or _likely_kind(present)
    if kind == "number":
        present = decoded(present)
        if column := _plain_numbers(present, text, rules):
            return column
        column, doubt = read_numbers(present, rules.decimal)
        if not rules.type and are_codes(present, column.values):
            return _codes(text)
    elif kind == "date":
        column, doubt = _dates(present, rules)
    else:
        return _categories(text)
    if rules.type or _strays_are_few(column):
        return doubt or column
    remarks = [f"{kind}s are mixed with much other text, so all were kept as text."]
    return _categories(text, remarks if filled(column.values) else [])


def _plain_levels(text: pa.ChunkedArray, rules: Rules) -> Column | None:
    if not filled(text):
        return None
    levels = levels_of(text)
    column = _plain(without(levels, _MISSING, any_case=True), levels, rules)
    if isinstance(column, Column) and column_type(column.values.type) != "category":
        return replace(column, values=spread(narrowed(column.values), text))
    return None


def _plain_cells(text: pa.ChunkedArray, rules: Rules) -> Column | Doubt | None:
    if len(text) >= LONG_COLUMN:  # a cast that fails costs as much as one that does not
        top = pc.unique(text[:_ROWS_GLANCED_AT]).drop_null().to_pylist()
        if gaps := [cell for cell in top if cell.lower() in MISSING]:
            return _plain(without(text, pa.array(gaps)), text, rules)
    return _plain(text, text, rules)


def _plain(present: pa.ChunkedArray, text: pa.ChunkedArray, rules: Rules) -> Column | Doubt | None:
    """The usual numbers and dates, at Arrow's speed. None if any cell needs a closer look."""
    kind = kind_of(_first(present))
    if kind == "date" and rules.type != "number":
        return read_iso_dates(present)
    if kind == "number" and rules.type != "date":
        return _plain_numbers(present, text, rules)
    return None


def _first(text: pa.ChunkedArray) -> str:
    return text[0].as_py() or "".join(sample(text[:100], 1))


def _dates(text: pa.ChunkedArray, rules: Rules) -> tuple[Column, Doubt | None]:
    if not (rules.type and matching(text, _DIGITS_OF_A_DAY).any()):
        return read_dates(text, rules.date_order)
    days = each_cell(text, partial(rewrite, pattern=_DIGITS_OF_A_DAY, convert=spell_out))
    column, doubt = read_dates(days, rules.date_order)
    column.remarks.append("whole numbers were read as dates.")
    return column, doubt


def _measurements(text: pa.ChunkedArray, unit: str, rules: Rules) -> Column | Doubt:
    """A number without the unit is stray, unless zero: beside 5 m it may be 800,000."""
    suffix = rf"(\d) ?\Q{unit}\E$"
    bare = pc.replace_substring_regex(only(text, matching(text, f"{suffix}|^0$")), suffix, r"\1")
    column, doubt = read_numbers(bare, rules.decimal)
    strays = only(text, marked(column.values.is_null()))
    remarks = [*column.remarks, f"the unit {unit} was removed."]
    return doubt or replace(column, strays=strays if filled(strays) else None, remarks=remarks)


def _plain_numbers(
    present: pa.ChunkedArray, text: pa.ChunkedArray, rules: Rules
) -> Column | Doubt | None:
    """`present` is `text` without the words for missing, which are categories among codes."""
    first = _first(present)
    if kind_of(first) in ("word", "date"):
        return None
    if not rules.type and (doubt := code_or_number(present, first)):
        return doubt
    column = read_plain(present, rules.decimal)
    if column and not rules.type and are_codes(present, column.values):
        return _codes(each_cell(encoded(text), trimmed))
    return column


def _likely_kind(present: pa.ChunkedArray) -> Kind:
    kinds = Counter(map(kind_of, cells := sample(present)))
    if set(kinds) == {"word"} and kinds["word"] < filled(present):
        # One common word, such as "<LOD", may hide the numbers.
        searched = levels_of(present)
        if len(set(cells)) == len(cells):
            searched = searched[:LONG_COLUMN]
        kinds = Counter(map(kind_of, sample(pc.unique(searched))))
    if kinds["date"] > kinds["number"]:
        return "date"
    return "number" if kinds["number"] else "word"


def _strays_are_few(column: Column) -> bool:
    if column.strays is None or 4 * filled(column.strays) <= filled(column.values):
        return True
    words, values = count_distinct(column.strays), count_distinct(column.values)
    return words < min(values, 4) or (words == 1 and filled(column.strays) <= filled(column.values))


def _codes(text: pa.ChunkedArray) -> Column:
    return _categories(text, ["codes such as 007, or very long ones, were kept as text."])


def _spelled_alike(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = without(text, _EMPTY)
    return text if is_ascii(text) else rewrite(text, _NOT_PLAIN, plain_text)


def _categories(text: pa.ChunkedArray, remarks: Sequence[str] = ()) -> Column:
    text = each_cell(text, _spelled_alike)
    remarks = list(remarks)
    for rows in (2 * _MOST_LEVELS_COMPARED, _ROWS_COMPARED):  # a few rule out names sooner
        if len(levels := pc.unique(text[:rows])) > _MOST_LEVELS_COMPARED:
            break
    else:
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
