"""A dataset corrected. The original file is read again, so that a retype loses nothing."""

from dataclasses import replace
from typing import Any

import numpy as np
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
from workers.tables import load_profile, store_table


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
    for before in profile.columns:
        # Fewer rows must not turn a variable into labels, nor hide a total.
        column = columns[before.name]
        if before.name not in retyped and column_type(column.values.type) == before.type:
            columns[before.name] = replace(column, role=before.role)

    count = len(next(iter(columns.values())).values)
    kept = np.ones(count, dtype=np.bool_)
    if source.kept_rows:
        kept = load_kept_rows(blobs, source.kept_rows)
    kept = _meeting(derivation.where, columns, kept, profile)
    if not kept.all():
        notes.append(f"Kept {kept.sum():,} of the file's {count:,} rows.")
    reading = describe(columns, notes, None if kept.all() else kept)
    return DatasetContent(
        name=derivation.name or source.name,
        original=source.original,
        table=store_table(blobs, reading.table, reading.profile),
        notes=reading.notes,
        options=options.model_dump(exclude_defaults=True),
        types=types,
        missing=missing,
        kept_rows=store_kept_rows(blobs, reading.kept_rows),
        derived_from=parent.id,
    )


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
