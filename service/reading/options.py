"""What a user may say about a file, in place of what would be inferred."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

DeclaredType = Literal["number", "category", "date", "label"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " ", "none": ""}


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    format: Literal["text", "json", "workbook", "parquet"] | None = None
    encoding: str | None = None
    """Such as `utf-8`, `cp1252` or `mac-roman`."""
    sheet: str | None = None
    """A sheet's name, or its position from 1."""
    orient: Literal["columns", "index"] | None = None
    """Whether the outer keys of JSON objects within an object name columns or rows (`index`)."""
    separator: str | None = None
    """One character, or `comma`, `semicolon`, `tab`, `pipe`, `space` or `none`."""
    quote: Literal['"', "'", "backslash", "none"] | None = None
    """`backslash` is for double quotes, with a backslash before those within a cell."""
    header: int | None = Field(default=None, ge=0, le=10_000)
    """The line that names the columns, from 1; 0 if there is none."""
    first_line: int | None = Field(default=None, ge=1, le=10_000)
    """The first line of data."""
    short_rows: Literal["refuse", "pad"] | None = None
    """`pad` takes the cells that a line lacks at its end as missing."""
    footer: Literal["drop", "keep"] = "drop"
    """What to do with remarks below the table."""
    totals: Literal["drop", "keep"] | None = None
    """`keep` takes totals as data; `drop` leaves out rows named so even if they do not add up."""
    decimal: DecimalMark | None = None
    """The decimal mark: `.` or `point`, `,` or `comma`."""
    date_order: DateOrder | None = None
    """Whether 03/04/2020 has the day or the month first; `ymd` is for 20/04/03."""
    types: list[Annotated[str, StringConstraints(pattern=":(number|category|date|label)$")]] = []
    """`COLUMN:TYPE`, once for each column. A type is `number`, `category`, `date` or `label`."""
    missing: list[str] = []
    """A code that means missing in every column, once for each code."""

    @field_validator("decimal", mode="before")
    @classmethod
    def _mark_by_name(cls, value: Any) -> Any:
        return {"point": ".", "comma": ","}.get(value, value)

    @field_validator("separator")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = "\t" if value == r"\t" else SEPARATORS.get(value, value)
        if len(value) > 1 or not value.isascii() or value in ('"', "\n", "\r", "\0"):
            raise ValueError(f"Give one character, or one of {', '.join(SEPARATORS)}")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            b"text".decode(value or "utf-8", "replace")
        except LookupError, ValueError:
            raise ValueError("No encoding has this name; try utf-8, utf-16 or cp1252") from None
        return value
