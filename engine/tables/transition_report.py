"""What `transition_analysis` reports."""

from dataclasses import dataclass, replace

import numpy as np

from engine.components.charts import arc
from engine.components.decomposition import Projection
from engine.components.factors import DistanceReport, Placed, Spectrum
from engine.core.arrays import Cube, Matrix
from engine.core.charts import ACCENT, Chart, figure
from engine.core.maps import Points, map_panel
from engine.core.report import Columns, Notice, RowCounts, chart, table
from engine.tables.counts import Counts
from engine.tables.transitions import Transitions

_HEAD, _BARB = 0.07, 0.45  # an arrow's: of the map's radius, and in radians


class TransitionSummary(RowCounts):
    categories: int
    """The number of rows, and of columns."""
    total_inertia: float
    skew_share: float
    """The share of the inertia that is net flow, rather than exchange."""
    difference_share: float | None
    """The share in which two tables differ."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TransitionReport(DistanceReport):
    counts: Counts  # the labels, and what was set aside
    found: Transitions
    dimensions: int

    def summary(self) -> TransitionSummary:
        shares = self._shares
        return TransitionSummary(
            **self.counts.row_counts,
            categories=len(self.counts.row_labels),
            total_inertia=self.spectrum.total,
            skew_share=shares[1::2].sum(),
            difference_share=shares[2:].sum() if len(shares) > 2 else None,
        )

    def headline(self) -> str:
        summary = self.summary()
        flows = f"Net flows make up {summary.skew_share:.1%} of the inertia"
        if (differences := summary.difference_share) is None:
            return f"{flows}."
        return f"{flows}; split the other way, the tables' differences make up {differences:.1%}."

    def warnings(self) -> list[Notice]:
        return self.counts.notices

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.found.eigenvalues, float(self.found.eigenvalues.sum()))

    @property
    def rows(self) -> Placed:
        return self._placed(self.found.rows)

    @property
    def columns(self) -> Placed:
        return self._placed(self.found.columns)

    def eigenvalue_details(self) -> Columns:
        return {"component": self._owners, "inverse": self.found.inverse}

    @table("components")
    def components_table(self) -> Columns:
        """Each part's inertia. A difference is half the first table less half the second."""
        names = [part.name for part in self.found.parts]
        return {"component": names, "inertia": self.found.inertias, "share": self._shares}

    @chart("scree")
    def scree_chart(self) -> Chart | None:
        """Each dimension's share of the inertia, by component."""
        return self.spectrum.chart(self._owners)

    @chart("symmetric")
    def symmetric_chart(self) -> Chart | None:
        """The (average) symmetric part: categories that exchange much lie together."""
        return self._map(0, "Exchange", "Categories that exchange much lie together.")

    @chart("skew")
    def skew_chart(self) -> Chart | None:
        """The (average) skew part: net flow runs anticlockwise, in proportion to the area of the
        triangle that two categories make with the origin, and to their masses."""
        return self._map(1, "Net flow", "It runs anticlockwise, by the area swept from the origin.")

    @chart("symmetric_difference")
    def symmetric_difference_chart(self) -> Chart | None:
        """How the two tables' symmetric parts differ."""
        reading = "Categories on one side exchange more in the first table."
        return self._map(2, "Difference in exchange", reading)

    @chart("skew_difference")
    def skew_difference_chart(self) -> Chart | None:
        """How the two tables' skew parts differ."""
        return self._map(
            3, "Difference in net flow", "The first table has more of it anticlockwise."
        )

    @property
    def _shares(self) -> Matrix:
        return self.found.inertias / (self.spectrum.total or 1)

    @property
    def _owners(self) -> list[str]:
        return [self.found.parts[at].name for at in self.found.owners.tolist()]

    def _placed(self, points: Projection) -> Placed:
        keys = {"label": self.counts.row_labels, "mass": points.masses}
        return Placed(keys, replace(points, coordinates=points.coordinates[:, : self.dimensions]))

    def _map(self, part: int, title: str, reading: str) -> Chart | None:
        found, labels = self.found, self.counts.row_labels
        if not len(shown := np.flatnonzero(found.owners == part)[:2]):
            return None
        points, links = found.rows.coordinates[:, shown], None
        is_skew, inertias = found.parts[part].is_skew, found.rows.masses * (points**2).sum(axis=1)
        groups = [Points("From", labels, points, arrows=is_skew, prominence=inertias)]
        if is_skew:
            links = _anticlockwise(1.15 * np.linalg.norm(points, axis=1).max())
        elif found.inverse[shown].any():
            places = found.columns.coordinates[:, shown]
            groups.append(Points("To", labels, places, ACCENT, prominence=inertias))
            reading = reading.replace("Categories", "Pairs of 'from' and 'to'")
        drawn = map_panel(
            title,
            groups,
            axis_titles=self.spectrum.axis_titles(shown.tolist()),
            links=links,
            also_spanning=[] if links is None else [links[:, 0]],
        )
        return figure(drawn | {"title": {"text": title, "subtitle": reading}})


def _anticlockwise(radius: float) -> Cube:
    """Four arrows around the origin."""
    links = []
    for end in np.pi / 2 * (np.arange(4) + 0.9):
        links.append(shaft := arc(radius, end - 0.4 * np.pi, end))
        for angle in end - np.pi / 2 + np.array([-_BARB, _BARB]):
            barb = _HEAD * radius * np.array([np.cos(angle), np.sin(angle)])
            links.append(np.array([[shaft[-1, 1], shaft[-1, 1] + barb]]))
    return np.concatenate(links)
