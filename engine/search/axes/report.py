"""What `axis_order` reports."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from engine.core.arrays import IntVector, Vector
from engine.core.charts import Chart
from engine.core.errors import quoted
from engine.core.report import Columns, Notice, Report, RowCounts, chart, counted, table
from engine.search.axes.charts import agreement_map, parallel_coordinates
from engine.search.axes.results import LARGEST_EXACT, Arrangement

_MOST_PAIRS = 500_000
_FEW_ROWS = 30


class AxisOrderSummary(RowCounts):
    order: list[str]
    """The axes from left to right: each structure in turn, the lone columns, then the noise."""
    score: float
    """The index of the order: over neighbours in a structure, agreement times separation."""
    exact: bool
    """Whether the order is proved to have the highest score."""
    structures: list[list[str]]
    """Each set of columns that divide the rows into the same two clusters."""
    lone: list[str]
    """Columns with two clusters that no other column shares."""
    noise: list[str]
    """Columns that show no clusters, alone or with others."""
    starts: int
    """Orders improved by local search, over the structures too large to solve exactly."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AxisOrderReport(Report):
    names: list[str]
    columns: list[Vector]
    rows: IntVector
    rows_dropped: int
    found: Arrangement

    def summary(self) -> AxisOrderSummary:
        return AxisOrderSummary(
            rows_used=len(self.rows),
            rows_dropped=self.rows_dropped,
            order=self._named(self.found.order),
            score=self.found.score,
            exact=self.found.exact,
            structures=self._members(),
            lone=self._named(self.found.lone),
            noise=self._named(self.found.noise),
            starts=sum(path.starts for path in self.found.paths),
        )

    def headline(self) -> str:
        members = self._members()
        if members:
            listed = [quoted(names, most=4) for names in members[:3]] + ["..."] * (len(members) > 3)
            parts = [f"Found {counted(len(members), 'cluster structure')} ({'; '.join(listed)})"]
        else:
            parts = ["Found no cluster structure that columns share"]
        if len(self.found.lone):
            parts.append(f"clusters of their own in {quoted(self._named(self.found.lone), 4)}")
        if len(self.found.noise):
            parts.append(f"{counted(len(self.found.noise), 'column')} of noise")
        return f"{parts[0]}, with {' and '.join(parts[1:])}." if parts[1:] else f"{parts[0]}."

    def warnings(self) -> list[Notice]:
        notices = []
        if flat := [j for j, split in enumerate(self.found.splits) if not split.deviation]:
            detail = (
                f"Counted as noise because all or nearly all values are equal: "
                f"{quoted(self.names[j] for j in flat)}."
            )
            notices.append(Notice(code="constant_column", detail=detail))
        if len(self.rows) < _FEW_ROWS:
            detail = f"With {len(self.rows)} rows only very clear clusters can be told from noise."
            notices.append(Notice(code="few_rows", detail=detail))
        if not self.found.exact:
            detail = (
                f"The order inside structures of more than {LARGEST_EXACT} columns is the best "
                "found, not proved best. A larger 'budget' may improve it."
            )
            notices.append(Notice(code="not_proved", detail=detail))
        return notices

    @table("axes")
    def axes(self) -> Columns:
        """The columns in order, each with its role, the cut between its two clusters, the share of
        its variance between them, and the evidence of a valley (empty for two-valued columns)."""
        found = self.found
        roles: list[tuple[str, int | None]] = [
            ("structure", number)
            for number, each in enumerate(found.structures, start=1)
            for _ in each.columns
        ]
        roles += [("lone", None)] * len(found.lone) + [("noise", None)] * len(found.noise)
        splits = [found.splits[j] for j in found.order]
        return {
            "position": np.arange(1, len(splits) + 1),
            "column": self._named(found.order),
            "role": [role for role, _ in roles],
            "structure": pa.array([number for _, number in roles], pa.int64()),
            "cut": np.array([split.cut for split in splits]),
            "separation": [split.separation for split in splits],
            "valley": np.nan_to_num([split.valley for split in splits], posinf=np.nan),
        }

    @table("structures")
    def structures(self) -> Columns:
        """Each structure's columns, the sizes of its two clusters and how far apart they are, its
        part of the score, and how many starts reached that (none where it is proved)."""
        structures, paths = self.found.structures, self.found.paths
        smaller = np.array([int.from_bytes(each.smaller).bit_count() for each in structures], int)
        return {
            "structure": np.arange(1, len(structures) + 1),
            "columns": pa.array(self._members(), pa.list_(pa.string())),
            "larger_cluster": len(self.rows) - smaller,
            "smaller_cluster": smaller,
            "separation": np.array([each.separation for each in structures]),
            "score": np.array([path.score for path in paths]),
            "starts": np.array([path.starts for path in paths], int),
            "starts_reaching_best": np.array([path.starts_reaching_best for path in paths], int),
        }

    @table("agreement")
    def agreement(self) -> Columns:
        """For each pair of columns (the 500,000 that agree most, if there are more), the size of
        the phi coefficient between their splits, and what they add to the score as neighbours."""
        first, second = np.triu_indices(len(self.names), 1)
        phi = self.found.agreement[first, second]
        if len(phi) > _MOST_PAIRS:
            kept = np.sort(np.argpartition(phi, -_MOST_PAIRS)[-_MOST_PAIRS:])
            first, second, phi = first[kept], second[kept], phi[kept]
        names = pa.array(self.names)
        return {
            "first": names.take(first),
            "second": names.take(second),
            "agreement": phi,
            "chi_square": len(self.rows) * phi**2,
            "weight": self.found.weights[first, second],
        }

    @table("assignments")
    def assignments(self) -> Columns | None:
        """Each row's cluster in each structure; 1 is the larger."""
        clusters = {
            f"structure{number}": each.clusters(len(self.rows))
            for number, each in enumerate(self.found.structures, start=1)
        }
        return {"row": self.rows, **clusters} if clusters else None

    @chart("parallel_coordinates")
    def parallel_coordinates(self) -> Chart:
        """A line per row across the ordered axes, coloured by the first two structures."""
        return parallel_coordinates(self.found, self.names, self.columns, self.rows)

    @chart("agreement")
    def agreement_map(self) -> Chart:
        """The agreement between the columns' splits, in the order of the axes."""
        return agreement_map(self.found, self.names)

    def _members(self) -> list[list[str]]:
        pairs = zip(self.found.structures, self.found.paths, strict=True)
        return [self._named(each.columns[path.order]) for each, path in pairs]

    def _named(self, positions: IntVector) -> list[str]:
        return [self.names[j] for j in positions]
