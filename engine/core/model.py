"""Fits as they are stored."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from engine.core.codec import encode
from engine.core.dataset import Dataset
from engine.core.profile import ColumnType


class FittedModel(BaseModel):
    """Plain fields and arrays, stored without any class name so that code is free to move.

    A change of fields raises `version`, and the class then has to read the older ones too.
    """

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    takes_incomplete_rows: ClassVar[bool] = False
    data_columns: ClassVar[list[str]] = ["*"]  # as for `table`

    version: int = 1

    @abstractmethod
    def needs(self) -> dict[str, list[ColumnType]]:
        """The columns that new rows must have, with the types that each may be."""

    def required(self) -> list[str]:
        """The columns in which a row must have a value to be scored."""
        return [] if self.takes_incomplete_rows else list(self.needs())

    def check(self, data: Dataset) -> None:
        """Raise `InputError` for rows that cannot be scored, such as an unseen category."""

    @abstractmethod
    def predict(self, data: Dataset) -> Mapping[str, Any]:
        """A value per row in each column, named as in the fit's own table of rows."""

    def to_bytes(self) -> bytes:
        return encode(self.model_dump())
