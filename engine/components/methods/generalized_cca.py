"""Generalised canonical correlation analysis."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import Field

from engine.components.canonical_report import MOST_SCORED_BLOCKS, CanonicalReport
from engine.components.declarations import ComponentMethod
from engine.components.effort import HORST_STARTS, horst_seconds
from engine.components.inputs import Sample, varying
from engine.core.arrays import IntVector
from engine.core.columns import ColumnParameter, usable
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner

Block = Annotated[list[str], Field(min_length=1)]
Blocks = (
    Annotated[dict[str, Block], Field(min_length=2)] | Annotated[list[Block], Field(min_length=2)]
)

_MEMBER = ColumnParameter("blocks", ["number", "category", "date"], many=True, automatic=False)


class Inputs(NamedTuple):
    sample: Sample
    blocks: dict[str, IntVector]


class GeneralizedCca(ComponentMethod):
    """Finds what several blocks of columns have in common: the scores that every block predicts
    best. With two blocks it is canonical correlation analysis."""

    about: ClassVar[About] = About(
        name="generalized_cca",
        title="Generalised canonical analysis",
        question="What do several blocks of columns have in common?",
        sources=["Saporta, P2 and P3"],
        example=Example(
            "doubs",
            {
                "blocks": {
                    "river": ["alt", "slo", "flo"],
                    "water": ["pH", "nit", "oxy"],
                    "fish": ["Satr", "Baba", "Ruru"],
                }
            },
        ),
    )

    blocks: Blocks
    """Lists of columns, numbers or categories, with or without a name for each list."""
    criterion: Literal["carroll", "horst"] = "carroll"
    """Maximise the sum of the blocks' squared multiple correlations, or of the correlations."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        blocks = {
            title: [usable(profile.column(name, "blocks"), _MEMBER).name for name in names]
            for title, names in self._named.items()
        }
        seen = set()
        for name in (name for names in blocks.values() for name in names):
            if name in seen:
                detail = f"'blocks' names column '{name}' twice; put it in one block."
                raise InputError("repeated_column", detail, parameter="blocks", column=name)
            seen.add(name)
        return ComponentMethod.resolved(
            self.model_copy(update={"blocks": blocks}), profile, reserved
        )

    def reads(self, profile: Profile) -> list[str]:
        return list(dict.fromkeys([*self._columns, *super().reads(profile)]))

    def cost(self, profile: Profile) -> Cost:
        cost = self.decomposition_cost(profile, self._columns)
        scored = len(self.blocks) * (len(self.blocks) <= MOST_SCORED_BLOCKS)
        columns = map(profile.column, self._columns)
        terms = sum(each.distinct if self.is_category(each) else 1 for each in columns)
        rank = min(terms, profile.rows)
        dimensions = min(self.dimensions, rank)
        cells = profile.rows * scored * dimensions
        seconds = cost.seconds + 8e-9 * cells + 5e-10 * rank**2 * terms
        if self.criterion == "horst":
            seconds += dimensions * HORST_STARTS * horst_seconds(terms, rank)
        return replace(cost, seconds=seconds, memory=cost.memory + 24 * cells + 24 * rank * terms)

    def check(self, data: Dataset) -> Inputs:
        sample, blocks = self.sample(data, self._columns), {}
        for title, names in self._named.items():
            kept = varying(sample, names, "blocks")
            blocks[title] = sample.coded(kept)
            terms = len(blocks[title]) - len(set(kept).difference(sample.numbers))
            if terms >= sample.weights.sum() - 1 and terms >= len(sample.weights) - 1:
                detail = (
                    f"Block '{title}' has {terms:,} terms, and so predicts any score of "
                    f"{len(sample.weights)} rows. Use fewer, or its first principal components."
                )
                raise InputError("too_few_rows", detail, parameter="blocks")
        return Inputs(sample, blocks)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> CanonicalReport:
        from engine.components.canonical import canonical_components

        sample, blocks = inputs
        found = canonical_components(
            sample.variables,
            list(blocks.values()),
            sample.weights,
            self.dimensions,
            self.criterion,
            seed,
            runner,
        )
        power = 2 if self.criterion == "carroll" else 1
        return CanonicalReport(
            sample=sample, fit=found.components, found=found, blocks=blocks, power=power
        )

    @property
    def _named(self) -> dict[str, list[str]]:
        if isinstance(self.blocks, dict):
            return self.blocks
        return {f"block {number}": names for number, names in enumerate(self.blocks, start=1)}

    @property
    def _columns(self) -> list[str]:
        return [name for names in self._named.values() for name in names]
