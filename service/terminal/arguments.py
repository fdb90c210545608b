"""`name=value` words as parameters, read by the method's own schema."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from service.client import Json
from service.formatting import cell_text


class UsageError(Exception):
    pass


def pairs(words: Iterable[str]) -> list[tuple[str, str]]:
    split = [word.partition("=") for word in words]
    if stray := next((name for name, equals, _ in split if not equals), None):
        raise UsageError(f"Expected name=value, not '{stray}'.")
    return [(name, text) for name, _, text in split]


def parameters(words: Iterable[str], schema: Json, dataset_id: Callable[[str], str]) -> Json:
    """Unknown names and bad values pass through, for the service to name."""
    fields = schema["properties"]
    return {name: _value(text, fields.get(name, {}), dataset_id) for name, text in pairs(words)}


def accepted(field: Json, required: bool) -> str:
    """What a parameter takes, and its default, in a few words."""
    if picker := field.get("x-column"):
        takes = "columns" if picker["many"] else "column"
    else:
        takes = _words_for(field)
    if required:
        return f"{takes}; required"
    default = field.get("default")
    return takes if default in (None, []) else f"{takes}; default {cell_text(default)}"


def _words_for(option: Json) -> str:
    if "anyOf" in option:
        return " or ".join(filter(None, map(_words_for, option["anyOf"])))
    if "enum" in option or "const" in option:
        return ", ".join(map(str, option.get("enum") or [option["const"]]))
    if option.get("type") == "array":
        return f"list of {_words_for(option.get('items', {}))}"
    kind: str = option.get("type", "object")
    return {"null": "", "string": "text"}.get(kind, kind)


def _kinds_of(field: Json) -> set[str]:
    return {option.get("type", "object") for option in field.get("anyOf", [field])} - {"null"}


def _value(text: str, field: Json, dataset_id: Callable[[str], str]) -> Any:
    def item(text: str) -> Any:
        if "x-dataset" in field:
            return dataset_id(text)
        # A column may well be called 2020, or null.
        return text if "x-column" in field else _json_or_text(text)

    if isinstance(whole := _json_or_text(text), list | dict):
        return whole
    kinds = _kinds_of(field)
    if kinds == {"array"} or ("array" in kinds and "," in text):
        return [item(part.strip()) for part in text.split(",") if part.strip()]
    return item(text)


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
