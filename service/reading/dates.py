"""Text as dates."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from service.reading.cells import Column, Doubt, map_cells, marked, matching, only
from service.reading.options import DateOrder
from service.reading.spellings import MONTHS, date_parts

_MOMENT = pa.timestamp("us")
_ABOVE_TWELVE = r"(?:1[3-9]|2\d|3[01])"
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

    day_first = matching(text, rf"^{_ABOVE_TWELVE}[-/.]\d\d?[-/.]").sum()
    month_first = matching(text, rf"^\d\d?[-/.]{_ABOVE_TWELVE}[-/.]").sum()
    proven: DateOrder | None = "mdy" if month_first > day_first else "dmy" if day_first else None
    order, doubt, remarks = order or proven, None, []
    if not order and not matching(text, r"^\d\d?[-/]\d\d?[-/]").any():
        order = "dmy"  # those who write 03.04.2020 put the day first
    moments = map_cells(text, partial(_moment, order or "dmy"), _MOMENT)
    if not order:
        swapped = map_cells(text, partial(_moment, "mdy"), _MOMENT)
        if (differ := marked(pc.not_equal(moments, swapped))).any():
            remedy = "Set date_order=dmy or date_order=mdy to say if the day or the month is first."
            doubt = Doubt("date_order", int(differ.argmax()), text[differ.argmax()].as_py(), remedy)
    elif matching(text, r"^\d\d?[-/.]\d\d?[-/.]").any():
        remarks.append(f"dates have the {'day' if order == 'dmy' else 'month'} first.")
    if matching(text, r"^(\d\d?|\pL+)[-/. ]+\w+[-/., ]+\d\d($|[ ,T])").any():
        remarks.append(f"years of two digits were placed from 19{_CENTURY_PIVOT} on.")
    if matching(text, r":\d\d.*[+-]\d\d(:?\d\d)?$").any():
        remarks.append("times were converted to UTC.")
    unread = moments.null_count > text.null_count
    strays = only(text, marked(moments.is_null())) if unread else None
    column = Column(values=stored_dates(moments), strays=strays, remarks=remarks, date_order=proven)
    return column, doubt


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
        names = ("day", "month") if order == "dmy" else ("month", "day")
        parts |= zip(names, (parts["first"], parts["next"]), strict=True)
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
