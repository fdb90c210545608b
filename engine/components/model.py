"""Components as they are stored, to score new rows."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from engine.components.inputs import Sample
from engine.components.ranks import Ranking
from engine.components.variables import Components, Scaling, Variables
from engine.core.arrays import Matrix
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.encoding import CategoryCoding
from engine.core.errors import InputError
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns

DIMENSIONS = ["dim[0-9]*"]


def require_dimensions(coefficients: Matrix) -> None:
    if not coefficients.shape[1]:
        detail = "The fit found no dimension, so there is nothing to score; fit other data."
        raise InputError("not_predictable", detail)


class ComponentModel(FittedModel):
    """A linear map from coded columns to scores."""

    data_columns: ClassVar[list[str]] = DIMENSIONS

    centres: np.ndarray
    deviations: np.ndarray
    shares: np.ndarray
    coefficients: np.ndarray
    numbers: list[str]
    categories: list[CategoryCoding]
    missing_is_level: list[bool]  # for each category; that level is then its last
    rankings: list[list[np.ndarray]]  # for each number, if it is replaced by its rank
    takes_missing_answers: bool

    @classmethod
    def of(
        cls,
        sample: Sample,
        fit: Components,
        *,
        rankings: Sequence[Ranking] = (),
        takes_missing_answers: bool = False,
    ) -> Self:
        """Variables that have no part in the scores are not asked of new rows."""
        owners, count = sample.variables.owners, len(sample.numbers)
        used = np.bincount(owners, fit.coefficients.any(axis=1)) > 0
        categories = [
            each for each, use in zip(sample.categories, used[count:], strict=True) if use
        ]
        numbers = np.flatnonzero(used[:count]).tolist()
        return cls(
            centres=fit.scaling.centres[numbers],
            deviations=fit.scaling.deviations[numbers],
            shares=fit.scaling.shares[used[owners[count:]]],
            coefficients=fit.coefficients[used[owners]],
            numbers=[sample.numbers[at] for at in numbers],
            categories=[
                CategoryCoding(name=name, levels=[each for each in levels if each is not None])
                for name, levels in categories
            ],
            missing_is_level=[levels[-1] is None for _, levels in categories],
            rankings=[list(rankings[at]) for at in numbers if rankings],
            takes_missing_answers=takes_missing_answers,
        )

    def needs(self) -> dict[str, list[ColumnType]]:
        needs: dict[str, list[ColumnType]] = {name: ["number"] for name in self.numbers}
        return needs | {each.name: ["category", "number", "date"] for each in self.categories}

    def required(self) -> list[str]:
        return self.numbers if self.takes_missing_answers else list(self.needs())

    def check(self, data: Dataset) -> None:
        require_dimensions(self.coefficients)
        self._variables(data)

    def predict(self, data: Dataset) -> Columns:
        from engine.components.coded import CodedTable

        scaling = Scaling(self.centres, self.deviations, self.shares)
        scores = CodedTable(self._variables(data), scaling).times(self.coefficients)
        if self.categories and not self.numbers:
            answered = [data.table[each.name].is_valid().to_numpy() for each in self.categories]
            scores[~np.any(answered, axis=0)] = np.nan
        return by_dimension(scores)

    def _variables(self, data: Dataset) -> Variables:
        numbers = np.empty((len(self.numbers), len(data)))
        for at, name in enumerate(self.numbers):
            values = data.vector(name)
            numbers[at] = Ranking(*self.rankings[at]).of(values) if self.rankings else values
        codes = np.empty((len(self.categories), len(data)), dtype=np.int32)
        counts = []
        for row, coding, is_level in zip(
            codes, self.categories, self.missing_is_level, strict=True
        ):
            row[:] = len(coding.levels) if is_level else -1
            answers = data.complete([coding.name], at_least=0)
            row[data.table[coding.name].is_valid().to_numpy()] = coding.codes(answers)
            counts.append(len(coding.levels) + is_level)
        return Variables(numbers, codes, counts)
