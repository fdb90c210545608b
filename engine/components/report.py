"""What a method that finds components of variables reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine.components.charts import MOST_ROWS_DRAWN, column_group, columns_chart
from engine.components.decomposition import Projection
from engine.components.factors import Placed, Spectrum, SupplementedReport
from engine.components.inputs import Category, Sample
from engine.components.model import DIMENSIONS, ComponentModel
from engine.components.ranks import Ranking, rank
from engine.components.variables import Components
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import Chart, figure, thinned
from engine.core.dimensions import by_dimension
from engine.core.encoding import level_texts
from engine.core.maps import Points, map_panel
from engine.core.report import Columns, Notice, RowCounts, chart, counted, table


class ComponentSummary(RowCounts):
    dimensions: int
    """How many have coordinates."""
    total_inertia: float
    """The sum of the variances, which the eigenvalues are shares of."""
    first_eigenvalue: float
    """The inertia along the first dimension."""
    share: float
    """Of the total inertia, in the dimensions that have coordinates."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ComponentReport(SupplementedReport):
    # Whether scores are orthogonal projections of the coded rows, and so have cosines.
    projects_rows: ClassVar[bool] = True

    sample: Sample
    fit: Components
    rankings: Sequence[Ranking] = ()
    takes_missing_answers: bool = False

    def summary(self) -> ComponentSummary:
        dimensions = self.fit.scores.shape[1]
        return ComponentSummary(
            rows_used=len(self.sample.weights),
            rows_dropped=self.sample.data.rows_dropped,
            dimensions=dimensions,
            total_inertia=self.fit.total,
            first_eigenvalue=self.fit.eigenvalues[:1].sum(),
            share=self.spectrum.shares[:dimensions].sum(),
        )

    def headline(self) -> str:
        names = self.sample.names
        closest = names[int(self.associations[:, 0].argmax())]
        whole = f"the variation in {counted(len(names), 'column')}"
        return f"{self.spectrum.leading(whole)}; the first follows '{closest}' most closely."

    def warnings(self) -> list[Notice]:
        return self.sample.notices

    def model(self) -> ComponentModel:
        return ComponentModel.of(
            self.sample,
            self.fit,
            rankings=self.rankings,
            takes_missing_answers=self.takes_missing_answers,
        )

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.fit.eigenvalues, self.fit.total)

    @cached_property
    def rows(self) -> Placed:
        from engine.components.coded import CodedTable

        data, label = self.sample.data, self.sample.label
        coded = CodedTable(self.sample.variables, self.fit.scaling)
        distances = coded.squared_distances(self.fit.metric) if self.projects_rows else None
        keys = {"row": data.rows} | ({"label": data.labels(label)} if label else {})
        return Placed(keys, Projection(self.fit.scores, self.sample.masses, distances))

    @cached_property
    def columns(self) -> Placed:
        return Placed(_keys(self.sample.numbers, self.sample.categories), self.fit.columns())

    @cached_property
    def associations(self) -> Matrix:
        """Each variable's r² or η² with each component."""
        firsts = np.unique(self.sample.variables.owners, return_index=True)[1]
        return np.add.reduceat(self.fit.covariances**2, firsts)

    @cached_property
    def supplementary(self) -> Placed | None:
        if not self.sample.supplementary:
            return None
        data, masses, scores = self.sample.data, self.sample.masses, self.fit.scores
        scores = scores / np.sqrt(masses @ scores**2)
        numbers, categories, correlations, centres, shares = [], [], [], [], []
        for name, is_category in self.sample.supplementary.items():
            if not is_category:
                numbers.append(name)
                correlations.append(self._correlations(name, scores))
                continue
            codes, levels = data.categories(name)
            sums = np.array([np.bincount(codes + 1, masses * each)[1:] for each in scores.T])
            shares.append(np.bincount(codes + 1, masses)[1:])
            centres.append((sums / shares[-1]).T)
            categories.append(Category(name, level_texts(levels)))
        distances = np.concatenate([np.ones(len(numbers)), *(1 / each - 1 for each in shares)])
        points = Projection(np.vstack([*correlations, *centres]), 0 * distances, distances)
        return Placed(_keys(numbers, categories), points)

    @table("correlations", data=DIMENSIONS)
    def correlations_table(self) -> Columns | None:
        """Each number column's correlation with each dimension."""
        if not (numbers := self.sample.numbers):
            return None
        return {"label": numbers, **by_dimension(self.fit.covariances[: len(numbers)])}

    @table("coefficients", data=DIMENSIONS)
    def coefficients_table(self) -> Columns:
        """What gives the scores, from standardised numbers and (indicator - share) / √share."""
        return {**self.columns.keys, **by_dimension(self.fit.coefficients)}

    @table("associations", data=DIMENSIONS)
    def associations_table(self) -> Columns:
        """Each column's squared correlation, or squared correlation ratio, with each dimension."""
        return {"label": self.sample.names, **by_dimension(self.associations)}

    @chart("rows")
    def rows_chart(self) -> Chart | None:
        """The rows on the first two dimensions."""
        if not self.fit.scores.size:
            return None
        kept = np.array(thinned(len(self.fit.scores), MOST_ROWS_DRAWN))
        labels = self.sample.data.take(kept).labels(self.sample.label)
        points = Points("Rows", labels, self.fit.scores[kept])
        return figure(map_panel("Rows", [points], axis_titles=self.axis_titles()))

    @chart("columns")
    def columns_chart(self) -> Chart | None:
        """The number columns in the circle of correlations, and the map of the levels."""
        if not self.fit.scores.size:
            return None
        count = len(self.sample.numbers)
        active = np.vstack([self.fit.covariances[:count], self.columns.points.coordinates[count:]])
        prominence = np.square(self.fit.covariances[:, :2]).sum(axis=1)
        groups = [
            column_group(name, self.columns.keys, active, prominence, chosen)
            for name, chosen in self.column_groups().items()
        ]
        if extra := self.supplementary:
            places = extra.points.coordinates
            prominence = np.square(places[:, :2]).sum(axis=1)
            groups.append(column_group("Supplementary", extra.keys, places, prominence))
        return columns_chart(groups, self.axis_titles())

    def axis_titles(self) -> list[str]:
        return self.spectrum.axis_titles(range(self.fit.scores.shape[1]))

    def column_groups(self) -> dict[str, IntVector]:
        """The coded columns, under the names that the legend gives them."""
        return {"Active": np.arange(len(self.fit.metric))}

    def _correlations(self, name: str, scores: Matrix) -> Matrix:
        """Over the rows that have a value; NaN if those do not differ."""
        from engine.components.loops import moments

        values = self.sample.data.vector(name)
        present = ~np.isnan(values)
        values, weights, scores = values[present], self.sample.weights[present], scores[present]
        if not len(values) or values.min() == values.max():
            return np.full((1, scores.shape[1]), np.nan)
        values = rank(values, weights)[0] if self.rankings else values
        masses = weights / weights.sum()
        centre, deviation = moments(values, masses)
        scores -= masses @ scores
        with np.errstate(invalid="ignore", divide="ignore"):
            return (masses * (values - centre) / deviation) @ scores / np.sqrt(masses @ scores**2)


def _keys(numbers: Sequence[str], categories: Sequence[Category]) -> Columns:
    return {
        "label": [*numbers, *(label for each in categories for label in each.labels)],
        "column": [*numbers, *(name for name, levels in categories for _ in levels)],
        "level": [None] * len(numbers) + [level for _, levels in categories for level in levels],
    }
