"""What a search returns. Terms are numbered as in its `Regression`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from engine.core.arrays import BoolMatrix, BoolVector, IntVector, Matrix, Vector
from engine.search.regression.plan import Route


class Ranking(NamedTuple):
    models: BoolMatrix  # with the forced terms
    rss: Vector
    df: IntVector  # with the intercept
    values: Vector  # of the criterion
    r_squared: Vector
    degenerate: BoolVector  # some term adds nothing to the others


class Effects(NamedTuple):
    """An analysis of variance. A main effect has the partner -1."""

    terms: IntVector
    partners: IntVector
    effects: Vector
    sums_of_squares: Vector
    ratios: Vector
    p_values: Vector

    def helpful(self, level: float) -> BoolVector:
        return (self.partners < 0) & (self.effects > 0) & (self.p_values < level)

    def ranked(self) -> IntVector:
        """The terms, from the most surely helpful."""
        main = self.partners < 0
        strength = np.sign(self.effects) * np.nan_to_num(self.ratios)
        return self.terms[main][np.lexsort((-self.effects[main], -strength[main]))]


class Hinge(BaseModel, frozen=True):
    """max(0, sign * (column - knot)); with the sign 0, simply column - knot."""

    column: int
    knot: float
    sign: int

    def values(self, design: Matrix) -> Vector:
        shifted = design[:, self.column] - self.knot
        return np.maximum(self.sign * shifted, 0) if self.sign else shifted


class Estimates(NamedTuple):
    """The best model's coefficients, the intercept first. An aliased one is zero."""

    coefficients: Vector
    aliased: BoolVector
    spread: Matrix  # times its own transpose, the covariance over the errors' variance
    deviation: float  # of the errors, by this model
    simultaneous: float  # Scheffe's factor times the full model's deviation; NaN if it has none


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    route: Route
    exact: bool  # the top models are proved
    sizes_exact: bool
    models_evaluated: int
    searched: IntVector  # the other terms are forced, or could add nothing
    max_size: int  # of those
    collinear: bool  # they are dependent, and not merely for want of rows
    top: Ranking
    by_size: Ranking
    perfect: bool
    inclusion: Vector  # for each searched term
    effects: Effects | None
    estimates: Estimates
    hinges: list[list[Hinge]] | None  # MARS's basis functions, each a product
    null_gains: Vector  # the shuffled responses' statistics
    gain: float


def basis_matrix(design: Matrix, products: list[list[Hinge]]) -> Matrix:
    basis = np.ones((len(design), len(products)), order="F")
    for position, product in enumerate(products):
        for hinge in product:
            basis[:, position] *= hinge.values(design)
    return basis
