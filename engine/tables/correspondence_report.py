"""What `correspondence_analysis` reports and stores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from engine.components.decomposition import Projection
from engine.components.factors import Placed, Spectrum, SupplementedReport
from engine.core.arrays import Cube, Matrix
from engine.core.charts import COLORS, Chart, category, count, figure, layer, panel, quantity
from engine.core.encoding import CategoryCoding
from engine.core.maps import Points, map_panel
from engine.core.report import Columns, Notice, RowCounts, chart, format_p_value, table
from engine.core.simulation import monte_carlo_error, simulated_p_value
from engine.tables.correspondence import Correspondence, supplementary_points
from engine.tables.counts import BLANK_CELLS, Counts
from engine.tables.model import ProfileModel

_STATISTICS = ["eigenvalue", "row_index", "column_index"]
_ROUND_OFF = 1e-9  # relative
_FEW_EXPECTED, _MOST_SPARSE = 5, 0.2  # Cochran's rule for the chi-square approximation


class Simulation(NamedTuple):
    observed: Matrix  # for each statistic, the total and then the largest by rank
    replicates: Cube


class CorrespondenceSummary(RowCounts):
    dimensions: int
    """How many have coordinates."""
    total_inertia: float
    chi_square: float
    df: int
    p_value: float | None
    """Of independence: simulated if there are replicates, and null if the cells are not counts."""
    monte_carlo_error: float | None
    share: float
    """Of the total inertia, in the dimensions that have coordinates."""
    blocks: int
    """Groups of rows and columns that share no count with the rest; usually 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CorrespondenceReport(SupplementedReport):
    counts: Counts
    extra_rows: Counts
    extra_columns: Counts  # transposed
    row_column: str | None
    first_suffix: str  # what stacking has added to the labels of the first table's rows
    found: Correspondence
    simulation: Simulation | None

    def summary(self) -> CorrespondenceSummary:
        from scipy.special import chdtrc

        found, dimensions = self.found, self.found.rows.coordinates.shape[1]
        df = (len(found.rows.masses) - 1) * (len(found.columns.masses) - 1)
        chi_square, error = self.counts.total * found.total, None
        p_value = chdtrc(df, chi_square) if self.counts.is_sample else None
        if self.simulation:
            totals = self.simulation.replicates[:, 0, 0]
            p_value = _p_value(found.total, totals)
            error = monte_carlo_error(p_value, len(totals))
        return CorrespondenceSummary(
            **self.counts.row_counts,
            dimensions=dimensions,
            total_inertia=found.total,
            chi_square=chi_square,
            df=df,
            p_value=p_value,
            monte_carlo_error=error,
            share=self.spectrum.shares[:dimensions].sum(),
            blocks=self._blocks,
        )

    def headline(self) -> str:
        if not self.found.total:
            return "The rows all have the same profile, so there is nothing to map."
        p_value = self.summary().p_value
        test = "" if p_value is None else f" (against independence, {_shown(p_value)})"
        return f"{self.spectrum.leading(f'the total inertia of {self.found.total:.3g}')}{test}."

    def warnings(self) -> list[Notice]:
        notices = list(self.counts.notices)
        if self._blocks > 1:
            detail = (
                f"The table falls into {self._blocks} blocks that share no count. The dimensions "
                "of eigenvalue 1 only tell them apart; analyse each block to see inside it."
            )
            notices.append(Notice(code="disconnected", detail=detail))
        expected = np.outer(self.counts.total * self.found.rows.masses, self.found.columns.masses)
        sparse = (expected < _FEW_EXPECTED).mean() > _MOST_SPARSE
        if sparse and not self.simulation and self.counts.is_sample:
            detail = (
                "Many cells expect fewer than 5 counts, so 'p_value' is rough; set 'replicates'."
            )
            notices.append(Notice(code="sparse_table", detail=detail))
        return notices

    def model(self) -> ProfileModel:
        found, rows = self.found, None
        coordinates = found.standard(found.columns)
        if self.row_column:
            labels, suffix = self.counts.row_labels + self.extra_rows.row_labels, self.first_suffix
            own = [at for at, label in enumerate(labels) if label.endswith(suffix)]
            levels = [labels[at].removesuffix(suffix) for at in own]
            rows = CategoryCoding(name=self.row_column, levels=levels)
            coordinates = np.vstack([found.rows.coordinates, self._extra[0].coordinates])[own]
        return ProfileModel(
            columns=self.counts.column_labels,
            masses=found.columns.masses,
            coordinates=coordinates,
            rows=rows,
            blanks_are_zeros=BLANK_CELLS in self.counts.notices,
        )

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.found.eigenvalues, self.found.total)

    @property
    def rows(self) -> Placed:
        return Placed({**self.counts.row_keys, "mass": self.found.rows.masses}, self.found.rows)

    @property
    def columns(self) -> Placed:
        keys = {"label": self.counts.column_labels, "mass": self.found.columns.masses}
        return Placed(keys, self.found.columns)

    @property
    def supplementary(self) -> Placed | None:
        rows, columns = self.extra_rows.row_labels, self.extra_columns.row_labels
        if not rows and not columns:
            return None
        keys = {"label": rows + columns, "axis": ["rows"] * len(rows) + ["columns"] * len(columns)}
        parts = zip(*(vars(each).values() for each in self._extra), strict=True)
        return Placed(keys, Projection(*map(np.concatenate, parts)))

    @table("independence")
    def independence_table(self) -> Columns | None:
        """The largest eigenvalues, and Ward's indices of the rows and of the columns, beside those
        of independent tables."""
        if not self.simulation:
            return None
        kinds, ranks = self._simulated
        observed = self.simulation.observed[kinds, ranks]
        drawn = self.simulation.replicates[:, kinds, ranks]
        return {
            "statistic": np.array(_STATISTICS)[kinds],
            "rank": ranks,
            "observed": observed,
            "mean": drawn.mean(axis=0),
            "deviation": drawn.std(axis=0),
            "quantile_95": np.quantile(drawn, 0.95, axis=0),
            "p_value": list(map(_p_value, observed, drawn.T, strict=True)),
        }

    @table("replicates")
    def replicates_table(self) -> Columns | None:
        """The same statistics for each independent table."""
        if not self.simulation:
            return None
        return {
            f"{_STATISTICS[kind]}{rank}": self.simulation.replicates[:, kind, rank]
            for kind, rank in zip(*self._simulated, strict=True)
        }

    @chart("symmetric")
    def symmetric_chart(self) -> Chart | None:
        """Rows and columns in principal coordinates: distances within each set are chi-square."""
        return self._map("Symmetric map", 1.0)

    @chart("asymmetric")
    def asymmetric_chart(self) -> Chart | None:
        """Columns in standard coordinates, so that each row lies at the mean of its counts."""
        lengths = np.sqrt(self.found.eigenvalues[: self.found.rows.coordinates.shape[1]])
        return self._map("Asymmetric map", lengths)

    @chart("independence")
    def independence_chart(self) -> Chart | None:
        """Eigenvalues and indices by rank, with the 95th percentiles of independent tables."""
        if not (found := self.independence_table()):
            return None
        lines = layer(
            "line",
            {
                "rank": np.tile(found["rank"], 2),
                "statistic": np.tile(found["statistic"], 2),
                "table": np.repeat(["observed", "independent, 95%"], len(found["rank"])),
                "inertia": np.r_[found["observed"], found["quantile_95"]],
            },
            x=count("rank", "Rank"),
            y=quantity("inertia", "Inertia", zero=True),
            color=category("statistic"),
            strokeDash=category("table"),
        )
        return figure(panel("Eigenvalues and Ward's indices", lines))

    @property
    def _blocks(self) -> int:
        return 1 + int((self.found.eigenvalues > 1 - _ROUND_OFF).sum())

    @property
    def _simulated(self) -> tuple[Any, ...]:
        """The statistics and ranks that a table of this shape has."""
        assert self.simulation
        shape, ranks = self.counts.values.shape, np.arange(self.simulation.observed.shape[1])
        return np.nonzero((ranks > 0) & (ranks < np.array([min(shape), *shape])[:, None]))

    @cached_property
    def _extra(self) -> list[Projection]:
        found = self.found
        return [
            supplementary_points(extra.values, other.masses, found.standard(other))
            for extra, other in ((self.extra_rows, found.columns), (self.extra_columns, found.rows))
        ]

    def _map(self, title: str, lengths: Any) -> Chart | None:
        rows, columns = self.found.rows.coordinates, self.found.columns.coordinates
        if not rows.size:
            return None
        extra_rows, extra_columns = (each.coordinates for each in self._extra)
        sets = [
            ("Rows", self.counts.row_labels, rows),
            ("Columns", self.counts.column_labels, columns / lengths),
            ("Supplementary rows", self.extra_rows.row_labels, extra_rows),
            ("Supplementary columns", self.extra_columns.row_labels, extra_columns / lengths),
        ]
        active = self.found.rows.plane_inertias(), self.found.columns.plane_inertias()
        groups = [
            Points(*each, color, prominence=inertias)
            for each, color, inertias in zip(sets, COLORS, [*active, None, None], strict=False)
        ]
        titles = self.spectrum.axis_titles(range(rows.shape[1]))
        return figure(map_panel(title, groups, axis_titles=titles))


def _p_value(observed: float, drawn: Any) -> float:
    return simulated_p_value(int((drawn >= observed * (1 - _ROUND_OFF)).sum()), len(drawn))


def _shown(p_value: float) -> str:
    return format_p_value(p_value) if p_value > 1e-15 else "p < 1e-15"
