"""What `generalized_cca` reports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pyarrow as pa

from engine.components.model import DIMENSIONS
from engine.components.report import ComponentReport, ComponentSummary
from engine.core.arrays import IntVector
from engine.core.dimensions import by_dimension
from engine.core.report import Columns, Notice, table

if TYPE_CHECKING:
    from engine.components.canonical import Canonical

MOST_SCORED_BLOCKS = 20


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

    found: Canonical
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

        if len(self.blocks) > MOST_SCORED_BLOCKS:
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
