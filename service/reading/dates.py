"""Text as dates."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from service.reading.cells import Column, Doubt, filled, map_cells, marked, matching, only
from service.reading.options import DateOrder
from service.reading.spellings import MONTHS, date_parts

_MOMENT = pa.timestamp("us")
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
    years = pc.min_max(pc.year(moments)).as_py()
    if years["min"] is not None and not 1 <= years["min"] <= years["max"] <= 9999:
        raise pa.ArrowInvalid("A year is out of range.")
    days = moments.cast(pa.date32())
    return days if days.cast(_MOMENT).equals(moments) else moments


def read_dates(text: pa.ChunkedArray, order: DateOrder | None) -> tuple[Column, Doubt | None]:
    """What is null in `text` is missing, and what is no date is stray."""
    with suppress(pa.ArrowInvalid):
        return Column(values=stored_dates(text.cast(_MOMENT))), None

    proven = _proven_order(text)
    order, doubt, remarks = order or proven, None, []
    if not order and not matching(text, r"^\d\d?[-/]\d\d?[-/]").any():
        order = "dmy"  # those who write 03.04.2020 put the day first
    moments = map_cells(text, partial(_moment, order or "dmy"), _MOMENT)
    if not order:
        doubt = _doubt(text, moments)
    elif matching(text, r"^\d\d?[-/.]\d\d?[-/.]").any():
        remarks.append(f"dates have the {_PARTS[order][0]} first.")
    if matching(text, r"^(\d\d?|\pL+)[-/. ]+\w+[-/., ]+\d\d($|[ ,T])").any():
        remarks.append(f"years of two digits were placed from 19{_CENTURY_PIVOT} on.")
    if matching(text, r":\d\d.*[+-]\d\d(:?\d\d)?$").any():
        remarks.append("times were converted to UTC.")
    unread = moments.null_count > text.null_count
    strays = only(text, marked(moments.is_null())) if unread else None
    habit = None if proven == "ymd" else proven  # which says nothing of 03/04/2020
    column = Column(values=stored_dates(moments), strays=strays, remarks=remarks, date_order=habit)
    return column, doubt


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
    first, last = (pc.utf8_slice_codeunits(text, at, at + 2) for at in (0, 6))
    is_no_day = pc.max(first).as_py() > "31"
    return is_no_day or pc.count_distinct(first).as_py() <= pc.count_distinct(last).as_py()


def _doubt(text: pa.ChunkedArray, day_first: pa.ChunkedArray) -> Doubt | None:
    others: list[DateOrder] = ["mdy", "ymd"] if _may_start_with_the_year(text) else ["mdy"]
    for order in others:
        moments = map_cells(text, partial(_moment, order), _MOMENT)
        if (differ := marked(pc.not_equal(day_first, moments))).any():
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
    except (ValueError, OverflowError):
        return None
