"""Number and category columns as a design matrix, learned from one dataset and applied to any."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.profile import ColumnType


class NumberCoding(BaseModel, frozen=True):
    """One column, (value - centre) / scale. It is all zeros if the values were constant."""

    name: str
    centre: float
    scale: float

    @classmethod
    def learn(cls, name: str, values: Vector) -> Self:
        low, high = values.min(), values.max()
        if low == high:
            return cls(name=name, centre=low, scale=1)
        # Halved and divided first, so that no finite values overflow or underflow.
        middle, reach = low / 2 + high / 2, high / 2 - low / 2 or high - low
        unit = values - middle
        unit /= reach
        mean = unit.mean()
        unit -= mean
        deviation = np.sqrt(unit @ unit / len(unit))
        return cls(name=name, centre=middle + reach * mean, scale=float(reach * deviation or reach))

    @property
    def width(self) -> int:
        return 1

    def fill(self, data: Dataset, columns: Matrix) -> None:
        np.subtract(data.vector(self.name), self.centre, out=columns[:, 0])
        columns /= self.scale


def level_texts(levels: Sequence[object], kind: pa.DataType | None = None) -> list[Any]:
    """Levels of a column of this kind as Arrow spells them, which is how new rows are matched."""
    return pa.array(levels, kind).cast(pa.string()).to_pylist()


class CategoryCoding(BaseModel, frozen=True):
    """An indicator for each level but the first, which is the baseline."""

    name: str
    levels: list[str]  # as text: new rows that hold only "1" and "2" arrive as numbers

    @property
    def width(self) -> int:
        return len(self.levels) - 1

    def codes(self, data: Dataset) -> IntVector:
        texts = data.table[self.name].cast(pa.string())
        codes = pc.index_in(texts, value_set=pa.array(self.levels, pa.string()))
        if codes.null_count:
            unseen = pc.unique(texts.filter(codes.is_null())).to_pylist()
            row = int(data.rows[codes.is_null().to_numpy().argmax()])
            raise InputError(
                "unseen_category",
                f"Column '{self.name}' holds {quoted(unseen)} (first in row {row}), which the fit "
                f"never saw. Use {quoted(self.levels)}, or leave those rows out.",
                column=self.name,
                row=row,
            )
        return codes.to_numpy()

    def fill(self, data: Dataset, columns: Matrix) -> None:
        np.equal.outer(self.codes(data), np.arange(1, len(self.levels)), out=columns)


Coding = NumberCoding | CategoryCoding


class Encoding(BaseModel, frozen=True):
    """A field for a `FittedModel`. Every dataset that it is given has complete rows."""

    codings: list[Coding]

    @classmethod
    def learn(cls, data: Dataset, names: Sequence[str]) -> Self:
        def coding(name: str) -> Coding:
            if data.profile.column(name).type == "number":
                return NumberCoding.learn(name, data.vector(name))
            levels = pc.unique(data.table[name].cast(pa.string())).sort()
            return CategoryCoding(name=name, levels=levels.to_pylist())

        return cls(codings=[coding(name) for name in names])

    def starts(self) -> IntVector:
        """Where each coding's columns begin in the matrix, and then its width."""
        return np.cumsum([0, *(coding.width for coding in self.codings)])

    def needs(self) -> dict[str, list[ColumnType]]:
        return {
            coding.name: ["number"]
            if isinstance(coding, NumberCoding)
            else ["category", "number", "date"]
            for coding in self.codings
        }

    def check(self, data: Dataset) -> None:
        """Raise `InputError` for an unseen category or an infinite number."""
        for coding in self.codings:
            if isinstance(coding, NumberCoding):
                data.vector(coding.name)
            else:
                coding.codes(data)

    def matrix(self, data: Dataset) -> Matrix:
        """Of shape (rows, columns), each column contiguous, with no intercept."""
        starts = self.starts()
        matrix = np.empty((len(data), starts[-1]), order="F")
        for coding, start in zip(self.codings, starts, strict=False):
            coding.fill(data, matrix[:, start : start + coding.width])
        return matrix
