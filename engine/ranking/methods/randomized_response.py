"""A sensitive proportion, from answers that a chance device has masked."""

import math
from collections.abc import Collection
from functools import partial
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.ranking.surveys.design import Design, Survey
from engine.ranking.surveys.report import SurveyReport

_YES, _NO = {"1", "yes", "y", "true", "t"}, {"0", "no", "n", "false", "f"}
_LEAST_SLOPE = 0.001
_GRID = np.arange(1, 100) / 100


class Answers(NamedTuple):
    yes: int
    n: int
    dropped: int = 0


class RandomizedResponse(Method):
    """Estimates the share of people with a sensitive attribute from randomized answers, with an
    exact interval. Gives Singh and Mathur's shrunken estimates, and says when they do harm."""

    about: ClassVar[About] = About(
        name="randomized_response",
        title="Randomized response",
        question="What share of people have an attribute that they would not admit to openly?",
        sources=["Singh and Mathur", "Mangat (1994)", "Warner (1965)"],
        example=Example(None, {"p": 0.7, "yes": 76, "n": 200}),
    )

    column: str = one_column(
        "The answers, unless `yes` and `n` are given.", "number", "category", default="automatic"
    )
    yes_answer: str | float | None = None
    """The value in `column` that means yes, where it is not 1, yes or true."""
    yes: int | None = Field(default=None, ge=0)
    """How many said yes."""
    n: int | None = Field(default=None, ge=2, le=10**9)
    """How many answered."""
    design: Design = "mangat"
    """Under Mangat's, those with the attribute just say yes and only the others use the device.
    Under Warner's, everyone uses it."""
    p: float = Field(ge=0, le=1)
    """The chance that the device shows "I have the attribute" rather than its denial."""
    h: float = Field(default=6, gt=0, le=1e6)
    """How hard `shrunken` is pulled toward 0. Choose it before seeing the answers."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.999999)
    """Of the interval."""
    margin: float = Field(default=0.05, ge=0.001, lt=0.5)
    """Half the width of the interval that the sample size is to give."""
    proportions: list[Annotated[float, Field(ge=0, le=1)]] | None = Field(
        default=None, min_length=1, max_length=1000
    )
    """The true proportions at which to tabulate; by default 0.01 to 0.99."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.yes is None) != (self.n is None):
            raise ValueError("Give both 'yes' and 'n', or neither and a 'column' of answers")
        if (self.yes or 0) > (self.n or 0):
            raise ValueError("'yes' cannot exceed 'n'")
        if abs(Survey.of(self.design, self.p, 2).slope) < _LEAST_SLOPE:
            raise ValueError(
                f"With p = {self.p:g}, answers under design '{self.design}' say next to nothing "
                "of the attribute; check 'p'"
            )
        return self

    def needs_dataset(self) -> bool:
        return self.n is None

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        if self.n is None:
            return super().resolved(profile, reserved)
        if self.column or self.yes_answer is not None:
            detail = "Give either a 'column' of answers, or 'yes' and 'n'; not both."
            raise InputError("conflicting_parameters", detail, parameter="column")
        return self

    def cost(self, profile: Profile) -> Cost:
        rows = 0 if self.n else profile.rows
        counts = 9 * math.sqrt(self.n or rows) + 60
        return Cost(
            seconds=len(self.proportions or _GRID) * (1e-4 + 5e-8 * counts) + 3e-8 * rows,
            memory=600 * counts + 24 * rows,
            remedy="Give fewer 'proportions'.",
        )

    def check(self, data: Dataset) -> Answers:
        if self.yes is not None and self.n is not None:
            return Answers(self.yes, self.n)
        data = data.complete([self.column], at_least=2)
        codes, levels = data.categories(self.column)
        meanings = np.array(self._meanings(levels))
        return Answers(int(np.bincount(codes)[meanings].sum()), len(data), data.rows_dropped)

    def run(self, inputs: Answers, seed: int, runner: Runner) -> SurveyReport:
        from engine.ranking.surveys.intervals import exact_interval, sample_sizes

        survey, confidence = Survey.of(self.design, self.p, inputs.n), self.confidence
        return SurveyReport(
            survey=survey,
            warner=Survey.of("warner", self.p, inputs.n),
            yes=inputs.yes,
            rows_dropped=inputs.dropped,
            h=self.h,
            confidence=confidence,
            margin=self.margin,
            proportions=np.array(self.proportions or _GRID),
            interval=exact_interval(survey, inputs.yes, confidence),
            sample_sizes=partial(sample_sizes, survey, margin=self.margin, confidence=confidence),
        )

    def _meanings(self, levels: list[object]) -> list[bool]:
        """Whether each value is a yes."""
        words = [_word(level) for level in levels]
        if self.yes_answer is None and set(words) <= _YES | _NO:
            return [word in _YES for word in words]
        yes = _word(self.yes_answer)
        if self.yes_answer is not None and len(set(words) - {yes}) <= 1:
            return [word == yes for word in words]
        detail = (
            f"Column '{self.column}' holds {quoted(levels)}, which do not read as yes and no. "
            "Set 'yes_answer' to one of two values, and declare any others missing."
        )
        raise InputError("not_yes_or_no", detail, parameter="column", column=self.column)


def _word(answer: object) -> str:
    return str(answer).strip().casefold().removesuffix(".0")
