"""A workbook or a JSON file as CSV: a program, run as `python -P converter.py REQUEST`.

Their parsers hold the GIL and take memory without asking. One cell in the far corner of a sheet
can abort the process, so it must not be the API's. Nothing of Partita is imported, to start fast.
It prints a JSON object: the notes, or the refusal.
"""

import csv
import datetime
import json
import re
import resource
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

Rows = Iterable[Iterable[Any]]

_THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_YEAR = re.compile(r"(18|19|20)\d\d")
BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff]|(?:```|//|#).*)*+")  # also fences and comments


class RefusalError(Exception):
    """A code, a detail, and the option that would help, if any."""


def cell_text(cell: Any, decimal: str = ".") -> str:
    """A typed cell, spelled so that it reads back as the same value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # Beside text such as 1,5 the point of 1.234 would be taken to separate thousands.
        return (text + "0" * bool(_THREE_DECIMALS.fullmatch(text))).replace(".", decimal)
    if cell is None:
        return ""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False)
    if isinstance(cell, int | datetime.date | datetime.time | datetime.timedelta):
        return str(cell)
    return str(cell.value)  # a spreadsheet's error, such as #DIV/0!


def sheet_rows(path: Path, wanted: str | None) -> tuple[Rows, list[str]]:
    import python_calamine as calamine

    def load(name: str) -> calamine.CalamineSheet:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:
            return book.get_sheet_by_name(name, load_merged_cells=False)

    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if wanted is None:
            shown = calamine.SheetVisibleEnum.Visible
            visible = [each.name for each in book.sheets_metadata if each.visible == shown]
            sheet = _first_table(map(load, visible or names))
        else:
            sheet = load(_sheet_name(wanted, names))
    except calamine.CalamineError as error:
        detail = f"The file cannot be opened as a workbook ({error}). Save it as xlsx, ods or CSV."
        raise RefusalError("unreadable_file", detail) from None
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    with suppress(calamine.CalamineError):  # ods does not tell
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and isinstance(rows[top][left], str):
                    row[left] = rows[top][left]
    note = f"Read sheet '{sheet.name}'; set 'sheet' to choose from {_listed(names)}."
    return rows, [note] * (wanted is None and len(names) > 1)


def _first_table(sheets: Iterator[Any]) -> Any:
    """Not an empty sheet, or a cover with a line or two."""
    seen = []
    for sheet in sheets:
        if sheet.height > 2 or (sheet.height > 1 and sheet.width > 1):
            return sheet
        seen.append(sheet)
    return max(seen, key=lambda sheet: sheet.height)


def _sheet_name(wanted: str, names: list[str]) -> str:
    known = {str(position): name for position, name in enumerate(names, 1)}
    known |= {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        detail = f"There is no sheet '{wanted}'. Choose from {_listed(names)}."
        raise RefusalError("unknown_sheet", detail, "sheet")
    return known[wanted.casefold()]


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:20])


def json_rows(text: str, orient: str | None, notes: list[str]) -> tuple[Rows, bool]:
    """The rows, and whether the first is known to be a header."""
    documents = list(_documents(text))
    document = documents[0] if len(documents) == 1 else documents
    if isinstance(document, dict):
        if isinstance(document.get("columns"), list) and _all(document.get("data"), list):
            return _split_rows(document), True
        tables = [value for value in document.values() if _all(value, dict)]
        if len(tables) == 1:
            document = tables[0]  # records in an envelope
        elif _all(list(document.values()), list):
            return chain([document], _transposed(document)), True
        elif _all(list(document.values()), dict):
            return _labelled_rows(document, orient, notes), True
        elif any(isinstance(value, list) for value in document.values()):
            detail = "The JSON is not a table. Give a list of records, or a list for each column."
            raise RefusalError("not_a_table", detail)
        else:
            document = [document]
    if _all(document, dict):
        records = [dict(_flattened(record)) for record in document]
        names = list(dict.fromkeys(chain.from_iterable(records)))
        return chain([names], (map(record.get, names) for record in records)), True
    if _all(document, list):
        return document, False
    if isinstance(document, list) and not any(isinstance(each, list | dict) for each in document):
        return chain([["value"]], zip(document)), True
    raise RefusalError("not_a_table", "The JSON is not a table. Give records that are all objects.")


def _documents(text: str) -> Iterator[Any]:
    """One value, or one a line."""
    decoder, end = json.JSONDecoder(object_pairs_hook=_object), 0
    while (start := BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            detail = f"The JSON is malformed: {error}. Correct it, or set format=text."
            raise RefusalError("malformed_json", detail) from None
        yield document


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        [(twice, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise RefusalError(
            "repeated_key", f"A JSON object has the key '{twice}' twice. Rename one."
        )
    return members


def _all(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _transposed(columns: dict[str, list[Any]]) -> Rows:
    check_lengths(columns)
    return zip(*columns.values(), strict=True)


def check_lengths(columns: dict[str, list[Any]]) -> None:
    first, length = next((name, len(cells)) for name, cells in columns.items())
    for name, cells in columns.items():
        if len(cells) != length:
            raise RefusalError(
                "unequal_columns",
                f"Column '{name}' has {len(cells):,} values and '{first}' has {length:,}. "
                "Write null for a missing value.",
            )


def _split_rows(document: dict[str, Any]) -> Rows:
    """As pandas writes with `orient="split"`."""
    names, rows, index = document["columns"], document["data"], document.get("index")
    if isinstance(index, list) and len(index) == len(rows):
        return [["", *names], *([label, *row] for label, row in zip(index, rows, strict=True))]
    return [names, *rows]


def _labelled_rows(outer: dict[str, dict[str, Any]], orient: str | None, notes: list[str]) -> Rows:
    """As pandas writes by default, columns outermost, or with `orient="index"`."""
    inner = list(dict.fromkeys(chain.from_iterable(outer.values())))
    grid = [list(map(cells.get, inner)) for cells in outer.values()]
    if not orient:
        orient = _orient(list(outer), inner, grid)
        named = "rows" if orient == "index" else "columns"
        notes.append(f"The outer keys were taken to name {named}; set 'orient' if they do not.")
    if orient == "index":
        return [["", *inner], *([label, *row] for label, row in zip(outer, grid, strict=True))]
    return [["", *outer], *zip(inner, *grid, strict=True)]


def _orient(outer: list[str], inner: list[str], grid: list[list[Any]]) -> str:
    """Rows may be numbered, and a column's values are of one type."""
    if _are_numbers(inner) and (len(inner) >= len(outer) or not _are_numbers(outer)):
        return "columns"
    if _are_numbers(outer) and len(outer) > len(inner) and not _are_numbers(inner):
        return "index"
    turned = list(map(list, zip(*grid, strict=True)))
    # Text among numbers says more than a whole number among fractions.
    for kind in (str, float):
        outer_mix, inner_mix = (any(_mixes(kind, each) for each in side) for side in (grid, turned))
        if outer_mix != inner_mix and len(outer if outer_mix else inner) > 2:  # two may by chance
            return "index" if outer_mix else "columns"
    if inner == outer and grid == turned:
        return "columns"
    detail = (
        f"The outer keys, such as '{outer[0]}', could name columns or rows. "
        "Set orient=columns, or orient=index if they name rows."
    )
    raise RefusalError("ambiguous_orient", detail, "orient")


def _are_numbers(keys: list[str]) -> bool:
    """Other than years, which name columns as often as rows."""
    return all(map(str.isdigit, keys)) and not all(map(_YEAR.fullmatch, keys))


def _mixes(kind: type, cells: list[Any]) -> bool:
    return len({isinstance(cell, kind) for cell in cells if cell is not None}) > 1


def _convert(request: dict[str, Any]) -> dict[str, Any]:
    source, notes, has_header = Path(request["source"]), list[str](), False
    if request["encoding"] is None:
        rows, notes = sheet_rows(source, request["sheet"])
    else:
        text = source.read_text(request["encoding"])
        rows, has_header = json_rows(text, request["orient"], notes)
    with Path(request["target"]).open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer, size = csv.writer(file), 0
        for row in rows:
            size += writer.writerow([cell_text(cell, request["decimal"]) for cell in row])
            if size > request["size"]:
                break
    return {"notes": notes, "has_header": has_header}


if __name__ == "__main__":
    wanted = json.loads(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is in force
        resource.setrlimit(resource.RLIMIT_DATA, (wanted["memory"], wanted["memory"]))
    try:
        print(json.dumps(_convert(wanted)))
    except RefusalError as refusal:
        print(json.dumps({"refusal": refusal.args}))
