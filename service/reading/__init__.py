"""From a file, or columns in a request, to a typed table."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from engine.core.errors import InputError
from engine.core.profile import Profile, profile_table

Cell = bool | int | float | str | None


@dataclass(frozen=True, eq=False)
class Reading:
    table: pa.Table
    profile: Profile
    notes: list[str]


def read_file(path: Path) -> Reading:
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    try:
        table = pyarrow.csv.read_csv(path, convert_options=options)
    except pa.ArrowInvalid as error:
        raise InputError("unreadable_file", f"The file is not well-formed CSV: {error}") from None
    return Reading(table, profile_table(table), [])


def read_columns(columns: dict[str, list[Cell]]) -> Reading:
    try:
        table = pa.table({name: pa.array(cells) for name, cells in columns.items()})
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        detail = f"The columns do not form a table: {error}"
        raise InputError("unreadable_data", detail, parameter="/data") from None
    return Reading(table, profile_table(table), [])
