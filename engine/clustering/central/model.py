"""The stored rule that puts a new row where the criterion gains most."""

from typing import ClassVar

import numpy as np
import pyarrow as pa

from engine.clustering.groupings import level_codes
from engine.clustering.inputs import Units
from engine.core.arrays import IntVector, Matrix
from engine.core.dataset import Dataset
from engine.core.encoding import CategoryCoding, Encoding
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.runner import checkpoint, spans

_CELLS = 100_000  # scores held at once


class CentralModel(FittedModel):
    """A row's affinity to a cluster is a sum over its columns."""

    data_columns: ClassVar[list[str]] = ["cluster"]
    takes_incomplete_rows: ClassVar[bool] = True

    codings: list[CategoryCoding]
    units: Units | None  # for number columns, whose affinities are per unit
    affinities: Matrix  # (levels or number columns, clusters)
    numbers: IntVector
    least: float  # the affinity under which a row joins no cluster

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.units.needs() if self.units else Encoding(codings=[*self.codings]).needs()

    def check(self, data: Dataset) -> None:
        if self.units:
            data.numbers(self.units.columns)
        level_codes(data, self.codings)

    def predict(self, data: Dataset) -> dict[str, object]:
        if self.units:
            values = self.units.points(data).T
            index = np.broadcast_to(np.arange(len(values))[:, None], values.shape)
            unknown = np.isnan(values).any(axis=0)
        else:
            levels = np.array([[len(coding.levels)] for coding in self.codings])
            codes = level_codes(data, self.codings)
            index = codes + np.cumsum(levels + 1, axis=0) - levels - 1
            values, unknown = np.broadcast_to(1.0, index.shape), (codes == levels).all(axis=0)
        cluster = np.empty(len(data), dtype=np.int64)
        for block in spans(len(data), 1 + _CELLS // len(self.numbers)):
            checkpoint()
            rows = slice(block.start, block.stop)
            scores = np.zeros((len(block), len(self.numbers)))
            for lines, amounts in zip(index[:, rows], values[:, rows], strict=True):
                scores += self.affinities[lines] * amounts[:, None]
            best = self.numbers[scores.argmax(axis=1)]
            cluster[rows] = np.where(scores.max(axis=1) < self.least, 0, best)
        return {"cluster": pa.array(cluster, mask=unknown)}
