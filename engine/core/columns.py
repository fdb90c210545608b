"""Parameters that name columns: how they are declared, checked and filled in."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from engine.core.errors import InputError, quoted
from engine.core.profile import ColumnProfile, ColumnType, Profile

_SCHEMA_KEY = "x-column"


class ColumnParameter(NamedTuple):
    name: str
    types: list[ColumnType]
    many: bool
    automatic: bool  # when not given, it takes the suitable columns that have no other role


def one_column(
    description: str,
    *types: ColumnType,
    default: Literal["required", "automatic", "none"] = "required",
) -> Any:
    """A `str` field (`str | None` if it defaults to none). No `types` means any."""
    defaults: dict[str, Any] = {
        "required": {},
        "automatic": {"default_factory": str},
        "none": {"default": None},
    }
    return _field(description, types, False, default == "automatic", **defaults[default])


def many_columns(
    description: str, *types: ColumnType, default: Literal["automatic", "none"] = "automatic"
) -> Any:
    """A `list[str]` field."""
    return _field(description, types, True, default == "automatic", default_factory=list)


def _field(
    description: str, types: Collection[ColumnType], many: bool, automatic: bool, **default: Any
) -> Any:
    picker: dict[str, Any] = {
        "types": list(types or ("number", "category", "date")),
        "many": many,
        "automatic": automatic,
    }
    return Field(description=description, json_schema_extra={_SCHEMA_KEY: picker}, **default)


def column_parameters(params: type[BaseModel]) -> list[ColumnParameter]:
    extras: dict[str, Any] = {
        name: field.json_schema_extra or {} for name, field in params.model_fields.items()
    }
    return [
        ColumnParameter(name, **extra[_SCHEMA_KEY])
        for name, extra in extras.items()
        if _SCHEMA_KEY in extra
    ]


def names_in(params: BaseModel, parameter: ColumnParameter) -> list[str]:
    value = getattr(params, parameter.name)
    return value if parameter.many else [value] * bool(value)


def choose_columns(
    params: BaseModel, profile: Profile, reserved: Collection[str] = ()
) -> dict[str, Any]:
    """Each column parameter's value, spelled as in the dataset, with defaults filled in."""
    parameters = column_parameters(type(params))
    chosen = {
        parameter.name: [
            profile.column(name, parameter.name) for name in names_in(params, parameter)
        ]
        for parameter in parameters
    }
    values, fields = {}, type(params).model_fields
    for parameter in parameters:
        given = chosen[parameter.name] or (
            parameter.many and parameter.name in params.model_fields_set
        )
        if parameter.automatic and not given:
            taken = {column.name for columns in chosen.values() for column in columns}
            chosen[parameter.name] = _automatic(parameter, profile, taken.union(reserved))
        elif not chosen[parameter.name] and fields[parameter.name].is_required():
            detail = f"'{parameter.name}' is empty. Choose from {quoted(profile.names)}."
            raise InputError("column_required", detail, parameter=parameter.name)
        names = [usable(column, parameter).name for column in chosen[parameter.name]]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            detail = f"'{parameter.name}' names column '{twice}' twice; name it once."
            raise InputError("repeated_column", detail, parameter=parameter.name, column=twice)
        values[parameter.name] = names if parameter.many else next(iter(names), None)
    return values


def suitable(
    parameter: ColumnParameter, profile: Profile, taken: Collection[str]
) -> list[ColumnProfile]:
    """The data columns that a parameter could take. An empty column suits nothing."""
    return [
        column
        for column in profile.columns
        if column.role == "data"
        and column.type in parameter.types
        and column.distinct
        and column.name not in taken
    ]


def default_label(profile: Profile, taken: Collection[str] = ()) -> str | None:
    """The first column that names the rows and has no other use."""
    labels = (column.name for column in profile.columns if column.role == "label")
    return next((name for name in labels if name not in taken), None)


def usable(column: ColumnProfile, parameter: ColumnParameter) -> ColumnProfile:
    if stray := column.stray:
        raise InputError(
            "stray_value",
            f"Column '{column.name}' holds {column.type}s, but row {stray.row} has "
            f"'{stray.text}'. Correct that cell or declare it missing.",
            parameter=parameter.name,
            column=column.name,
            row=stray.row,
        )
    if column.type not in parameter.types:
        held = {"number": "numbers", "category": "text", "date": "dates"}
        raise InputError(
            "wrong_column_type",
            f"'{parameter.name}' needs {' or '.join(held[kind] for kind in parameter.types)}, "
            f"but column '{column.name}' holds {held[column.type]}. Choose another column.",
            parameter=parameter.name,
            column=column.name,
        )
    return column


def _automatic(
    parameter: ColumnParameter, profile: Profile, taken: Collection[str]
) -> list[ColumnProfile]:
    columns = suitable(parameter, profile, taken)
    if not columns and not parameter.many:
        detail = (
            f"'{parameter.name}' needs a column of type {' or '.join(parameter.types)}, and none "
            f"of {quoted(profile.names)} is free and of that type."
        )
        raise InputError("no_suitable_column", detail, parameter=parameter.name)
    if len(columns) > 1 and not parameter.many:
        detail = f"Set '{parameter.name}' to one of {quoted(column.name for column in columns)}."
        raise InputError("column_required", detail, parameter=parameter.name)
    return columns
