"""Columns at their levels of measurement, and the stored fit of `optimal_scaling_clustering`."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from engine.clustering.groupings import level_codes
from engine.clustering.inputs import FURTHEST, moments
from engine.clustering.partitions.models import Classifier, Scores
from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.encoding import CategoryCoding, Coding, Encoding, NumberCoding, level_texts
from engine.core.errors import InputError, quoted
from engine.core.profile import ColumnType

Level = Literal["nominal", "ordinal", "numeric"]

_MOST_CODES = 12  # whole numbers with more distinct values are taken as measurements


class Layout(NamedTuple):
    """A category takes one slot, and so does a numeric column."""

    starts: IntVector  # each column's first slot, and then the number of slots
    numeric: BoolVector
    ordinal: BoolVector

    @property
    def rank(self) -> int:
        """The dimensions that the columns can span, which is also their total variance."""
        return int(np.where(self.numeric | self.ordinal, 1, np.diff(self.starts) - 1).sum())


class Scaling(NamedTuple):
    centres: Matrix  # (clusters, dimensions)
    loadings: Matrix  # (slots, dimensions); a row's scores are the sum over its slots
    quantifications: Vector  # of the ordinal columns' slots, with mean 0 and variance 1
    discrimination: Matrix  # (columns, dimensions): each column's eta² on each
    between: float  # the variance between the clusters, in all dimensions

    @property
    def criterion(self) -> float:
        return float(self.discrimination.sum() / len(self.discrimination))


class Variable(BaseModel, frozen=True):
    coding: Coding
    level: Level

    @classmethod
    def learn(
        cls, data: Dataset, name: str, weights: Vector, level: Level | list[str | float] | None
    ) -> Self | None:
        """None for a constant. A list of categories is an ordinal level, in that order."""
        found = data.categories(name) if level != "numeric" else None
        is_number = data.profile.column(name).type == "number"
        if level is None and found:
            codes = not is_number or (
                len(found.levels) <= _MOST_CODES and all(each % 1 == 0 for each in found.levels)
            )
            level = "nominal" if codes else "numeric"
        if data.profile.column(name).type == "category" and level in ("numeric", "ordinal"):
            detail = f"Column '{name}' holds text; in 'levels', list its categories in their order."
            raise InputError("unordered_categories", detail, parameter="levels", column=name)
        if level == "numeric" or not found:
            return cls._numeric(data, name, weights)
        texts = level_texts(found.levels, data.table[name].type)
        if not isinstance(level, str):
            listed = dict.fromkeys(level_texts([each])[0] for each in level or [])
            if absent := [text for text in texts if text not in listed]:
                detail = f"The order of '{name}' in 'levels' lacks {quoted(absent)}; add them."
                raise InputError("unlisted_category", detail, parameter="levels", column=name)
            texts, level = sorted(texts, key=list(listed).index), "ordinal"
        coding = CategoryCoding(name=name, levels=texts)
        return cls(coding=coding, level=level) if len(texts) > 1 else None

    @classmethod
    def _numeric(cls, data: Dataset, name: str, weights: Vector) -> Self | None:
        if data.profile.column(name).type != "number":
            detail = f"Column '{name}' holds dates, which can be 'ordinal' but not 'numeric'."
            raise InputError("wrong_column_type", detail, parameter="levels", column=name)
        values = data.vector(name)
        if not (seen := ~np.isnan(values)).any():
            return None
        (centre,), (deviation,) = moments(values[seen, None], weights[seen])
        scale = deviation * np.sqrt(weights[seen].sum() / weights.sum())
        coding = NumberCoding(name=name, centre=centre, scale=scale)
        return cls(coding=coding, level="numeric") if scale else None

    @property
    def categories(self) -> Sequence[str | None]:
        return self.coding.levels if isinstance(self.coding, CategoryCoding) else [None]

    def cells(self, data: Dataset) -> Vector:
        name = self.coding.name
        if isinstance(self.coding, NumberCoding):
            values = (data.vector(name) - self.coding.centre) / self.coding.scale
            return values.clip(-FURTHEST, FURTHEST)
        (codes,) = level_codes(data, [self.coding])
        return np.where(codes < len(self.coding.levels), codes, np.nan)


def layout_of(variables: Sequence[Variable]) -> Layout:
    levels = np.array([each.level for each in variables])
    starts = np.cumsum([0, *(len(each.categories) for each in variables)])
    return Layout(starts, levels == "numeric", levels == "ordinal")


def cells_of(data: Dataset, variables: Sequence[Variable]) -> Matrix:
    return np.column_stack([each.cells(data) for each in variables])


class NearestScaled(Classifier):
    takes_incomplete_rows: ClassVar[bool] = True

    variables: list[Variable]
    loadings: Matrix

    def needs(self) -> dict[str, list[ColumnType]]:
        return Encoding(codings=[each.coding for each in self.variables]).needs()

    def check(self, data: Dataset) -> None:
        self.points(data)

    def points(self, data: Dataset) -> Matrix:
        return cells_of(data, self.variables)

    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        from engine.clustering.partitions.nearest import nearest
        from engine.clustering.partitions.scaling import row_scores

        scores = row_scores(points, layout_of(self.variables), self.loadings)
        return nearest(scores, self.centres).labels, by_dimension(scores)

    def score(self, points: Matrix) -> Scores:
        blank = np.isnan(points).all(axis=1)
        return {name: pa.array(each, mask=blank) for name, each in super().score(points).items()}
