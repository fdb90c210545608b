"""Text as dates."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.text import count_distinct
from service.reading.cells import (
    Column,
    Doubt,
    filled,
    map_cells,
    marked,
    matching,
    only,
    parsed,
    trimmed,
)
from service.reading.compact import decoded, each_cell, encoded
from service.reading.options import DateOrder
from service.reading.spellings import MONTHS, date_parts

_MOMENT = pa.timestamp("us")
_DAY = 86_400 * 10**6
_HELD = range(*np.array(["0001", "10000"], "datetime64[us]").astype(np.int64))  # by Python
_CLOCK = r"\d\d?:\d\d.*"
_ABOVE_TWELVE = r"(?:1[3-9]|2\d|3[01])"
_YEAR_FIRST = r"^\d\d[-/](0[1-9]|1[0-2])[-/](0[1-9]|[12]\d|3[01])($|[ ,T])"
_PARTS = {
    "dmy": ("day", "month", "year"),
    "mdy": ("month", "day", "year"),
    "ymd": ("year", "month", "day"),
}
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_CENTURY_PIVOT = 69  # as in POSIX


def stored_dates(moments: pa.ChunkedArray) -> pa.ChunkedArray:
    """Days if no cell has a time of day. Years that Python cannot hold raise `ArrowInvalid`."""
    moments = moments.cast(_MOMENT, safe=False)
    ends = pc.min_max(moments)
    if any(end.is_valid and end.value not in _HELD for end in ends.values()):
        raise pa.ArrowInvalid("A year is out of range.")
    if any(end.is_valid and end.value % _DAY for end in ends.values()):
        return moments
    days = moments.cast(pa.date32())
    return days if days.cast(_MOMENT).equals(moments) else moments


def read_iso_dates(text: pa.ChunkedArray) -> Column | None:
    for zone in (None, "UTC"):
        if moments := parsed(text, pa.timestamp("us", zone)):
            with suppress(pa.ArrowInvalid):
                remarks = _zone_remarks(text) if zone else []
                return Column(values=stored_dates(moments), remarks=remarks)
    return None


def _zone_remarks(text: pa.ChunkedArray) -> list[str]:
    has_offsets = matching(text, r":\d\d.*[+-]\d\d(:?\d\d)?$").any()
    return ["times were converted to UTC."] * bool(has_offsets)


def read_dates(text: pa.ChunkedArray, order: DateOrder | None) -> tuple[Column, Doubt | None]:
    """What is null in `text` is missing, and what is no date is stray."""
    if column := read_iso_dates(text):
        return column, None

    # Days repeat and so do times, though the two together may not.
    days, since_midnight = _split(text)
    proven = _proven_order(days)
    order, doubt, remarks = order or proven, None, []
    if not order and not matching(days, r"^\d\d?[-/]\d\d?[-/]").any():
        order = "dmy"  # those who write 03.04.2020 put the day first
    midnights = only(_moments(days, order or "dmy"), marked(since_midnight.is_valid()))
    if not order:
        doubt = _doubt(text, days, midnights)
    elif matching(days, r"^\d\d?[-/.]\d\d?[-/.]").any():
        remarks.append(f"dates have the {_PARTS[order][0]} first.")
    if matching(days, r"^(\d\d?|\pL+)[-/. ]+\w+[-/., ]+\d\d($|[ ,T])").any():
        remarks.append(f"years of two digits were placed from 19{_CENTURY_PIVOT} on.")
    remarks += _zone_remarks(text)
    ticks = pc.add(midnights.cast(pa.int64()), since_midnight)
    held = marked(pc.and_(pc.greater_equal(ticks, _HELD.start), pc.less(ticks, _HELD.stop)))
    strays = only(decoded(text), ~held) if held.sum() < filled(text) else None
    values = stored_dates(only(ticks, held))
    habit = None if proven == "ymd" else proven  # which says nothing of 03/04/2020
    return Column(values=values, strays=strays, remarks=remarks, date_order=habit), doubt


def _split(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """The cells with midnight for their time, and the microseconds that the time adds."""

    def replaced(pattern: str, replacement: str) -> pa.ChunkedArray:
        replace = partial(pc.replace_substring_regex, pattern=pattern, replacement=replacement)
        return encoded(each_cell(text, partial(replace, max_replacements=1)))

    clocks = replaced(rf"(?s)^.*?({_CLOCK}|$)", r"1970-01-01 \1")
    return replaced(_CLOCK, "00:00"), _moments(each_cell(clocks, trimmed), "ymd").cast(pa.int64())


def _moments(text: pa.ChunkedArray, order: DateOrder) -> pa.ChunkedArray:
    return each_cell(text, partial(map_cells, convert=partial(_moment, order), result=_MOMENT))


def _proven_order(text: pa.ChunkedArray) -> DateOrder | None:
    if _may_start_with_the_year(text):
        return "ymd" if matching(text, "^(00|3[2-9]|[4-9])").any() else None
    day_first = matching(text, rf"^{_ABOVE_TWELVE}[-/.]\d\d?[-/.]").sum()
    month_first = matching(text, rf"^\d\d?[-/.]{_ABOVE_TWELVE}[-/.]").sum()
    return "mdy" if month_first > day_first else "dmy" if day_first else None


def _may_start_with_the_year(text: pa.ChunkedArray) -> bool:
    """As 20/01/05 may, unless the first part varies more than the last, as days do."""
    if matching(text, _YEAR_FIRST).sum() < filled(text):
        return False
    levels = decoded(pa.chunked_array([pc.unique(text)]))
    first, last = (pc.utf8_slice_codeunits(levels, at, at + 2) for at in (0, 6))
    is_no_day = pc.max(first).as_py() > "31"
    return is_no_day or count_distinct(first) <= count_distinct(last)


def _doubt(
    text: pa.ChunkedArray, days: pa.ChunkedArray, day_first: pa.ChunkedArray
) -> Doubt | None:
    others: list[DateOrder] = ["mdy", "ymd"] if _may_start_with_the_year(days) else ["mdy"]
    for order in others:
        if (differ := marked(pc.not_equal(day_first, _moments(days, order)))).any():
            remedy = f"Set date_order to {' or '.join(['dmy', *others])}, to say what comes first."
            return Doubt("date_order", int(differ.argmax()), text[differ.argmax()].as_py(), remedy)
    return None


def spell_out(digits: str) -> str:
    """A date that was written as 20200403, or as a spreadsheet's count of days."""
    if len(digits) == 8:
        return f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
    return str(_SPREADSHEET_EPOCH + timedelta(int(digits)))


def _moment(order: DateOrder, cell: str) -> datetime | None:
    if not (found := date_parts(cell)):
        return None
    parts = {name: value.lower() for name, value in found.items() if value}
    if "first" in parts:
        parts |= zip(_PARTS[order], (parts["first"], parts["next"], parts["year"]), strict=True)
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 1900 if year >= _CENTURY_PIVOT else 2000
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    month = MONTHS.get(parts["month"]) or int(parts["month"])
    zone = parts["zone"] if parts.get("zone", "z")[0] in "+-" else "Z"
    try:
        return datetime.fromisoformat(
            f"{year:04}-{month:02}-{parts['day']:0>2}T{hour:02}:{parts.get('minute', '00')}:"
            f"{parts.get('second', '00')}.{parts.get('part', '0')}{zone}"
        ).astimezone(UTC)
    except ValueError, OverflowError:
        return None
