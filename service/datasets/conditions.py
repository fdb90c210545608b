"""Conditions on rows. They are data: nothing in them is ever evaluated."""

from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, model_validator

from engine.core.arrays import BoolVector
from engine.core.errors import InputError, suggestion
from engine.core.profile import column_type
from service.reading.cells import Column, marked
from service.reading.converter import cell_text
from service.reading.spellings import plain_text

Value = bool | int | float | str

_ORDERINGS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}


class Condition(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    column: str
    op: Literal["=", "==", "!=", "<", "<=", ">", ">=", "in", "not in", "missing", "present"] = "="
    """A missing cell meets no condition but `missing`."""
    value: Value | list[Value] | None = None
    """A list for `in` and `not in`, nothing for `missing` and `present`. Dates are ISO 8601."""

    @model_validator(mode="after")
    def _value_suits(self) -> Self:
        if (self.value is None) != (self.op in ("missing", "present")):
            raise ValueError(f"'{self.op}' takes {'a' if self.value is None else 'no'} value")
        if isinstance(self.value, list) and self.op in _ORDERINGS:
            raise ValueError(f"'{self.op}' takes one value, not a list")
        return self

    def met_by(self, column: Column, among: BoolVector, pointer: str) -> BoolVector:
        cells = column.values
        if column.strays is not None and (among & marked(column.strays.is_valid())).any():
            word = column.strays.filter(pa.array(among)).drop_null()[0].as_py()
            detail = f"Column '{self.column}' holds '{word[:100]}'. Declare it missing first."
            raise InputError("stray_value", detail, parameter=pointer, column=self.column)
        if self.value is None:
            return marked(cells.is_null() if self.op == "missing" else cells.is_valid())
        cells, values = self._comparable(cells, pointer)
        if self.op in _ORDERINGS:
            return marked(_ORDERINGS[self.op](cells, values[0]))
        listed = marked(pc.is_in(cells, values))
        return marked(cells.is_valid()) & ~listed if self.op in ("!=", "not in") else listed

    def _comparable(self, cells: pa.ChunkedArray, pointer: str) -> tuple[pa.ChunkedArray, pa.Array]:
        def refusal(code: str, detail: str) -> InputError:
            return InputError(code, detail, parameter=pointer, column=self.column)

        given = self.value if isinstance(self.value, list) else [self.value]
        texts = pa.array([plain_text(cell_text(value)) for value in given], pa.string())
        kind = column_type(cells.type)
        if kind == "category":
            if self.op in _ORDERINGS:
                detail = f"Column '{self.column}' holds text, which has no order. Use 'in'."
                raise refusal("wrong_column_type", detail)
            # A misspelling would otherwise keep or drop the wrong rows without a word.
            levels = pc.unique(cells).drop_null()
            if absent := texts.filter(pc.invert(pc.is_in(texts, levels))).to_pylist():
                hint = suggestion(absent[0], levels[:1000].to_pylist())
                raise refusal("unknown_value", f"No '{self.column}' is '{absent[0]}'. {hint}")
            return cells, texts
        whole = pa.types.is_integer(cells.type) and all(type(value) is int for value in given)
        common = pa.timestamp("us") if kind == "date" else pa.int64() if whole else pa.float64()
        try:
            return cells.cast(common, safe=False), texts.cast(common)
        except pa.ArrowInvalid:
            example = "2020-04-03" if kind == "date" else "2.5"
            detail = f"Column '{self.column}' holds {kind}s; give values such as {example}."
            raise refusal("wrong_value_type", detail) from None
