"""A dataset corrected. The original file is read again, so that a retype loses nothing."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field

from engine.core.arrays import BoolVector
from engine.core.errors import InputError
from engine.core.profile import Profile, column_type
from service.context import PRINTABLE
from service.datasets.conditions import Condition, Value
from service.datasets.ingest import load_kept_rows, store_kept_rows
from service.reading import describe, reread_file
from service.reading.cells import Column
from service.reading.converter import cell_text
from service.reading.options import DeclaredType, ReadOptions
from service.reading.typed import Corrections
from service.settings import TableLimits
from workers.blobs import Blobs
from workers.records import DatasetContent, DatasetRecord
from workers.tables import load_dataset, load_profile, store_table


class Derivation(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    types: dict[str, DeclaredType] = {}
    """By column. A `label` is text that names the rows."""
    missing: dict[str, list[Value]] | list[Value] = {}
    """Codes that mean missing: by column, or one list for all columns."""
    where: list[Condition] = Field(default=[], max_length=100)
    """Keep the rows that meet all of these, once types and codes are applied."""
    name: str | None = Field(default=None, max_length=200, pattern=PRINTABLE)


def derive(
    blobs: Blobs, parent: DatasetRecord, derivation: Derivation, limits: TableLimits
) -> DatasetContent:
    source = parent.content
    profile = load_profile(blobs, source.table)
    retyped = {profile.column(name, "/types").name: to for name, to in derivation.types.items()}
    types: dict[str, Any] = source.types | retyped
    options, missing = _with_codes(source, derivation, profile)
    corrections = Corrections(types=types, missing=missing)
    try:
        columns, notes = reread_file(blobs.path(source.original), options, corrections, limits)
    except InputError as error:
        error.detail += " That is an option of POST /v1/datasets, so upload the file again."
        error.parameter = "/types"
        raise
    count = len(next(iter(columns.values())).values)
    kept = np.ones(profile.rows, dtype=np.bool_)
    if source.kept_rows:
        kept = load_kept_rows(blobs, source.kept_rows)
    if list(columns) != profile.names or count != len(kept):
        raise _read_otherwise("The table", "Upload the file again.")

    recoded = {name for name in missing if missing[name] != source.missing.get(name)}
    if options.missing != source.options.get("missing", []):
        recoded = set(columns)
    stored = load_dataset(blobs, source.table, profile.names).table
    _check_unchanged(stored, columns, kept, {*retyped, *recoded})
    del stored
    for before in profile.columns:
        # Fewer rows must not turn a variable into labels, nor hide a total.
        column = columns[before.name]
        if before.name not in retyped and column_type(column.values.type) == before.type:
            columns[before.name] = replace(column, role=before.role)

    kept = _meeting(derivation.where, columns, kept, profile)
    if not kept.all():
        notes.append(f"Kept {kept.sum():,} of the file's {count:,} rows.")
    reading = describe(columns, notes, None if kept.all() else kept)
    return DatasetContent(
        name=derivation.name or source.name,
        original=source.original,
        table=store_table(blobs, reading.table, lambda: reading.profile),
        notes=reading.notes,
        options=options.model_dump(exclude_defaults=True),
        types=types,
        missing=missing,
        kept_rows=store_kept_rows(blobs, reading.kept_rows),
        derived_from=parent.id,
    )


def _check_unchanged(
    stored: pa.Table, columns: dict[str, Column], kept: BoolVector, corrected: set[str]
) -> None:
    """The reader may have changed since the upload, or one column may have settled another."""
    mask = None if kept.all() else pa.array(kept)
    for name, before in zip(stored.column_names, stored.columns, strict=True):
        after = columns[name].values if mask is None else columns[name].values.filter(mask)
        if name not in corrected:
            is_same = after.equals(before)
        elif column_type(after.type) != column_type(before.type):
            continue
        else:
            # A correction may empty cells or fill them, but gives none another value.
            agree = pc.equal(after, before.cast(after.type, safe=False))
            is_same = pc.all(agree, min_count=0).as_py()
        if not is_same:
            remedy = "Give its type in 'types', or upload the file again with the options it needs."
            raise _read_otherwise(f"Column '{name}'", remedy, name)


def _read_otherwise(what: str, remedy: str, column: str | None = None) -> InputError:
    detail = f"{what} would not be read from the original file as it was for the source. {remedy}"
    return InputError("source_differs", detail, column=column)


def _with_codes(
    source: DatasetContent, derivation: Derivation, profile: Profile
) -> tuple[ReadOptions, dict[str, list[str]]]:
    """The upload's options and the codes by column, with this derivation's codes added."""
    options, missing = ReadOptions.model_validate(source.options), dict(source.missing)
    if isinstance(derivation.missing, list):
        codes = [*options.missing, *map(cell_text, derivation.missing)]
        return options.model_copy(update={"missing": codes}), missing
    for given, values in derivation.missing.items():
        name = profile.column(given, "/missing").name
        missing[name] = [*missing.get(name, []), *map(cell_text, values)]
    return options, missing


def _meeting(
    conditions: list[Condition], columns: dict[str, Column], kept: BoolVector, profile: Profile
) -> BoolVector:
    for position, condition in enumerate(conditions):
        pointer = f"/where/{position}"
        column = columns[profile.column(condition.column, f"{pointer}/column").name]
        kept = kept & condition.met_by(column, kept, pointer)
        if not kept.any():
            detail = f"No rows are left after the condition on '{condition.column}'. Loosen it."
            raise InputError("no_rows", detail, parameter=pointer)
    return kept
