"""Multivariate adaptive regression splines (Friedman 1991), refitted for each subset of terms."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from engine.core.arrays import BoolVector, IntMatrix, IntVector, Matrix, Vector
from engine.core.runner import checkpoint
from engine.search.regression.criteria import Penalty, Yardstick
from engine.search.regression.findings import Hinge, basis_matrix
from engine.search.regression.linear import LinearFit, base_and_residuals, unit_columns
from engine.search.regression.plan import MARS_FUNCTIONS, MARS_KNOTS, Settings, mars_seconds
from engine.search.regression.problem import Regression

_NEW_DIRECTION = 1e-9  # the least share of a candidate's square that must be new
_LEAST_SUPPORT = 10  # rows on each side of a knot
_PATIENCE = 2  # steps of the forward pass that do not improve the criterion


class Spline(NamedTuple):
    products: list[list[Hinge]]  # without the intercept and the forced columns
    rss: float
    df: int
    used: BoolVector  # the searched terms that appear in the products


@dataclass(frozen=True, eq=False, kw_only=True)
class MarsFit:
    regression: Regression
    yardstick: Yardstick
    penalty: Penalty
    terms: IntVector
    widths: IntVector
    parents: IntMatrix
    degree: int
    base: Matrix  # orthonormal rows for the intercept and the forced columns, weighted
    target: Vector  # what they leave of the weighted response, as a share of its whole spread
    _knots: dict[int, Vector] = field(default_factory=dict)
    _splines: dict[bytes, Spline] = field(default_factory=dict)

    @classmethod
    def of(cls, regression: Regression, linear: LinearFit, settings: Settings) -> Self:
        """Searches the terms that `linear` does."""
        base, target = base_and_residuals(regression)
        most = _charge(MARS_FUNCTIONS + 1, settings.mars_degree) + len(linear.terms)
        yardstick = replace(linear.yardstick, full_df=most, variance=np.nan)
        return cls(
            regression=regression,
            yardstick=yardstick,
            penalty=yardstick.penalty(settings.criterion),
            terms=linear.terms,
            widths=linear.widths,
            parents=linear.parents,
            degree=settings.mars_degree,
            base=base,
            target=target,
        )

    def measure(self, shared: BoolVector, extras: IntMatrix) -> tuple[Vector, IntVector]:
        """Each term offered costs a degree of freedom, as choosing among them is a search too."""
        rss, df = np.empty(len(extras)), np.empty(len(extras), dtype=np.int64)
        for index, extra in enumerate(extras):
            model = shared.copy()
            model[extra[extra >= 0]] = True
            spline = self.spline(model)
            rss[index], df[index] = spline.rss, spline.df + model.sum()
        return rss, df

    def seconds(self, shared: int, extra: int) -> float:
        return mars_seconds(len(self.target), shared + extra)

    def spline(self, model: BoolVector) -> Spline:
        """Refitted until it uses every term left, so that an idle term changes only the df."""
        key = np.flatnonzero(model).tobytes()
        if key not in self._splines:
            checkpoint()
            offered = self.regression.forced.copy()
            offered[self.terms[model]] = True
            spline = self._prune(*self._grow(self.regression.columns(offered)))
            settled = (spline.used == model).all()
            self._splines[key] = spline if settled else self.spline(spline.used)
        return self._splines[key]

    def _knots_of(self, column: int) -> Vector:
        """The minimum, whose hinge is the column itself, then evenly spaced quantiles."""
        if column not in self._knots:
            values = np.sort(self.regression.design[:, column])
            places = np.arange(MARS_KNOTS) * len(values) // MARS_KNOTS
            self._knots[column] = values[places]
        return self._knots[column]

    def _grow(self, columns: IntVector) -> tuple[list[list[Hinge]], Matrix]:
        """The forward pass: the products, and orthonormal rows that span them beyond the base."""
        products: list[list[Hinge]] = []
        basis, residual = self.base, self.target
        if not len(columns):
            return products, basis[:0]
        knots = np.array([self._knots_of(column) for column in columns.tolist()])
        owners = np.searchsorted(self.regression.starts, columns, "right")
        design, roots = self.regression.design, self.regression.roots
        candidates = _Candidates(design[:, columns], knots, owners)
        candidates.adopt([], roots, -1, basis, residual)
        best, idle = self._score(float(residual @ residual), 0), 0
        while len(products) < MARS_FUNCTIONS and idle < _PATIENCE:
            gain, parent, position, place = candidates.best()
            if gain <= self.yardstick.floor:
                break
            column, knot = int(columns[position]), knots[position, place]
            signs = (1, -1) if place else (0,)
            count = len(products)
            for product in ([*parent, Hinge(column=column, knot=knot, sign=s)] for s in signs):
                values = roots * basis_matrix(design, [product])[:, 0]
                new = values - basis @ values @ basis
                if new @ new <= _NEW_DIRECTION / 4 * (values @ values):
                    continue
                new -= basis @ new @ basis
                new /= np.sqrt(new @ new)
                along = float(new @ residual)
                basis, residual = np.vstack([basis, new]), residual - along * new
                products.append(product)
                candidates.project(new, along)
                if len(product) < self.degree:
                    candidates.adopt(product, values, owners[position], basis, residual)
            if len(products) == count:
                break
            score = self._score(float(residual @ residual), len(products))
            best, idle = (score, 0) if score < best else (best, idle + 1)
        return products, basis[len(self.base) :]

    def _prune(self, products: list[list[Hinge]], basis: Matrix) -> Spline:
        """The backward pass: drop the cheapest product each time, and keep the best stage."""
        values = basis_matrix(self.regression.design, products) * self.regression.roots[:, None]
        along = basis @ self.target
        rss = np.sum((self.target - along @ basis) ** 2)
        # The rows of the inverse are the directions that dropping each product gives up.
        duals = np.linalg.inv(unit_columns(basis @ values)[0])
        stages = [(products, rss)]
        while products:
            duals /= np.linalg.norm(duals, axis=1)[:, None]
            costs = (duals @ along) ** 2
            weakest = int(costs.argmin())
            lost, duals = duals[weakest], np.delete(duals, weakest, axis=0)
            duals -= np.outer(duals @ lost, lost)
            products, rss = products[:weakest] + products[weakest + 1 :], rss + costs[weakest]
            stages.append((products, rss))
        products, rss = min(stages[::-1], key=lambda stage: self._score(stage[1], len(stage[0])))
        columns = [hinge.column for product in products for hinge in product]
        used = np.isin(self.terms, np.searchsorted(self.regression.starts, columns, "right") - 1)
        df = _charge(len(products), self.degree)
        return Spline(products, rss + self.yardstick.floor, df, used)

    def _score(self, rss: float, functions: int) -> float:
        df = _charge(functions, self.degree)
        # Leave room for the charge on each term, of which a function brings at most `degree`.
        if df + min(functions * self.degree, len(self.terms)) > self.penalty.max_df:
            return np.inf
        return (rss + self.yardstick.floor) * self.penalty.scale[df] + self.penalty.shift[df]


def _charge(functions: int, degree: int) -> int:
    """One for each coefficient, and for each pair's knot two, or three with interactions."""
    return math.ceil(functions * (2.5 if degree > 1 else 2))


class _Candidates:
    """Every parent times every hinge, known by its inner products. Axes: parent, column, knot."""

    def __init__(self, values: Matrix, knots: Matrix, owners: IntVector) -> None:
        self.shape, self.owners = (-1, *knots.shape), owners
        self.hinges = np.maximum(values.T[:, None] - knots[..., None], 0).reshape(knots.size, -1)
        self.squared = self.hinges**2
        self.offsets = knots - knots[:, :1]
        self.values, self.knots = values, knots
        self.products: list[list[Hinge]] = []
        self.parents = np.empty((0, len(values)))
        # With the basis projected out: each square, its product with the column's linear
        # candidate, and its product with the residual. Then the square that counts as nothing.
        self.sums = np.empty((4, 0, *knots.shape))

    def adopt(
        self, product: list[Hinge], parent: Vector, owner: int, basis: Matrix, residual: Vector
    ) -> None:
        stacked = np.vstack([basis, residual, parent]) * parent
        *_, fits, firsts = inner = (stacked @ self.hinges.T).reshape(self.shape)
        along = inner[:-2]
        squares = (self.squared @ stacked[-1]).reshape(fits.shape)
        crosses = squares + self.offsets * firsts - (along * along[..., :1]).sum(axis=0)
        support = np.sort(self.values[parent != 0], axis=0)
        few = min(_LEAST_SUPPORT, len(parent) // 4, len(support) - 1)
        usable = (self.knots >= support[few, :, None]) & (self.knots < support[-1 - few, :, None])
        usable[:, 0] = True
        usable[self.owners == owner] = False
        nothing = np.where(usable, _NEW_DIRECTION * squares, np.inf)
        sums = np.array([squares - (along**2).sum(axis=0), crosses, fits, nothing])
        self.sums = np.concatenate([self.sums, sums[:, None]], axis=1)
        self.parents = np.vstack([self.parents, parent])
        self.products.append(product)

    def project(self, direction: Vector, along_residual: float) -> None:
        along = (self.parents * direction @ self.hinges.T).reshape(self.shape)
        self.sums[0] -= along**2
        self.sums[1] -= along * along[..., :1]
        self.sums[2] -= along * along_residual

    def best(self) -> tuple[float, list[Hinge], int, int]:
        """The largest fall in rss from a mirrored pair, which spans a line and one hinge."""
        squares, crosses, fits, nothing = self.sums
        line = np.where(squares[..., :1] > nothing[..., :1], squares[..., :1], np.inf)
        rest = squares - crosses**2 / line
        bends = (fits - crosses * fits[..., :1] / line) ** 2 / np.where(
            rest > nothing, rest, np.inf
        )
        straight = fits[..., :1] ** 2 / line
        # A line is one function and a pair is two, so a bend must add something worth having.
        gains = straight + bends * (bends > straight / 100)
        parent, position, place = map(int, np.unravel_index(gains.argmax(), gains.shape))
        return gains[parent, position, place], self.products[parent], position, place
