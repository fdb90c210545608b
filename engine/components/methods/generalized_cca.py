"""Generalised canonical correlation analysis."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from engine.components.declarations import ComponentMethod
from engine.components.inputs import Sample, varying
from engine.components.model import DIMENSIONS
from engine.components.report import ComponentReport, ComponentSummary
from engine.core.arrays import IntVector
from engine.core.columns import ColumnParameter, usable
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice, table
from engine.core.runner import Runner

if TYPE_CHECKING:
    from engine.components.canonical import Canonical

Block = Annotated[list[str], Field(min_length=1)]
Blocks = (
    Annotated[dict[str, Block], Field(min_length=2)] | Annotated[list[Block], Field(min_length=2)]
)

_MEMBER = ColumnParameter("blocks", ["number", "category", "date"], many=True, automatic=False)
_MOST_SCORED_BLOCKS = 20


class Inputs(NamedTuple):
    sample: Sample
    blocks: dict[str, IntVector]


class CanonicalSummary(ComponentSummary):
    criterion: float
    """On the first dimension: the sum of the blocks' R², or for Horst of their R."""
    starts: int | None
    """For each dimension, under Horst's criterion."""
    starts_reaching_best: int | None
    """The fewest, over the dimensions."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CanonicalReport(ComponentReport):
    projects_rows: ClassVar[bool] = False

    found: "Canonical"
    blocks: dict[str, IntVector]
    power: int  # of the correlations in the criterion

    def summary(self) -> CanonicalSummary:
        return CanonicalSummary(
            **dict(super().summary()),
            criterion=(self.found.correlations[:, 0] ** self.power).sum(),
            starts=self.found.starts,
            starts_reaching_best=self.found.reached,
        )

    def headline(self) -> str:
        first = self.found.correlations[:, 0]
        return (
            f"The {len(first)} blocks correlate between {first.min():.2f} and {first.max():.2f} "
            "with their first common dimension."
        )

    def warnings(self) -> list[Notice]:
        # The total is the sum of the blocks' ranks, and subspaces that large have to meet.
        rows = len(self.sample.weights)
        if self.fit.total <= (len(self.blocks) - 1) * (rows - 1):
            return super().warnings()
        detail = (
            f"Blocks with so many terms agree perfectly on any {rows} rows. Use fewer columns, or "
            "each block's first principal components."
        )
        return [*super().warnings(), Notice(code="saturated", detail=detail)]

    def column_groups(self) -> dict[str, IntVector]:
        return self.blocks

    @table("blocks", data=DIMENSIONS)
    def blocks_table(self) -> Columns:
        """Each block's multiple correlation R with each dimension."""
        return {"label": list(self.blocks), **by_dimension(self.found.correlations)}

    @table("block_scores", data=DIMENSIONS)
    def block_scores_table(self) -> Columns | None:
        """Each block's canonical variables, with variance 1, for up to 20 blocks."""
        from engine.components.coded import CodedTable

        if len(self.blocks) > _MOST_SCORED_BLOCKS:
            return None
        coded, rows, parts = (
            CodedTable(self.sample.variables, self.fit.scaling),
            self.sample.data.rows,
            [],
        )
        for block in self.blocks.values():
            coefficients = np.zeros_like(self.fit.coefficients)
            coefficients[block] = self.found.block_coefficients[block]
            parts.append(coded.times(coefficients))
        return {
            "row": np.tile(rows, len(parts)),
            "block": pa.array(self.blocks).take(np.repeat(np.arange(len(parts)), len(rows))),
            **by_dimension(np.vstack(parts)),
        }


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
        scored = len(self.blocks) * (len(self.blocks) <= _MOST_SCORED_BLOCKS)
        dimensions = min(self.dimensions, profile.rows)
        cells = profile.rows * scored * dimensions
        search = (self.criterion == "horst") * dimensions * (0.3 + 2e-6 * len(self._columns) ** 2)
        seconds = 2 * cost.seconds + 3e-8 * cells + search
        return replace(cost, seconds=seconds, memory=cost.memory + 24 * cells)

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
