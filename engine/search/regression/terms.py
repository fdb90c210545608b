"""The candidate terms of a search, and their columns for any rows."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from typing import Self

import numpy as np
from pydantic import BaseModel

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.encoding import Encoding, NumberCoding


class Term(BaseModel, frozen=True):
    """One predictor, a spline of one, or the product of two."""

    factors: list[int]  # positions in the encoding
    knots: list[float] = []  # in the encoding's units


class Terms(BaseModel, frozen=True):
    encoding: Encoding
    terms: list[Term]

    @classmethod
    def learn(
        cls, data: Dataset, names: Sequence[str], *, quadratic: bool = False, spline_df: int = 1
    ) -> Self:
        """The predictors come first, in order, and then any products."""
        encoding = Encoding.learn(data, names)
        terms = [Term(factors=[position]) for position in range(len(names))]
        curved = set()  # a number with only two values has no use for a square or a spline
        for position, coding in enumerate(encoding.codings):
            if isinstance(coding, NumberCoding) and (quadratic or spline_df > 1):
                values = (data.vector(coding.name) - coding.centre) / coding.scale
                if len(knots := _knots(values, max(spline_df, 2))) > 2:
                    curved.add(position)
                    terms[position] = Term(factors=[position], knots=knots * (spline_df > 1))
        pairs = combinations_with_replacement(range(len(names) * quadratic), 2)
        terms += [Term(factors=[a, b]) for a, b in pairs if a != b or a in curved]
        return cls(encoding=encoding, terms=terms)

    def only(self, chosen: Sequence[int]) -> Self:
        """These terms, needing no column that they do not use."""
        terms = [self.terms[position] for position in chosen]
        used = sorted({factor for term in terms for factor in term.factors})
        return type(self)(
            encoding=Encoding(codings=[self.encoding.codings[factor] for factor in used]),
            terms=[
                Term(factors=[used.index(factor) for factor in term.factors], knots=term.knots)
                for term in terms
            ],
        )

    def names(self) -> list[str]:
        codings = self.encoding.codings
        return [product_name([codings[f].name for f in term.factors]) for term in self.terms]

    def monomials(self, term: Term) -> list[tuple[tuple[int, int], ...]]:
        """For each column of a term, the (factor, column of that factor) that it multiplies."""
        widths = [len(term.knots[1:]) or self.encoding.codings[f].width for f in term.factors]
        places = product(*map(range, widths))
        return [tuple(zip(term.factors, place, strict=True)) for place in places]

    def starts(self) -> IntVector:
        return np.cumsum([0, *(len(self.monomials(term)) for term in self.terms)])

    def parents(self) -> IntMatrix:
        """Each product's two factors, which are also their own terms."""
        return np.array([[term.factors[0], term.factors[-1]] for term in self.terms])

    def matrix(self, data: Dataset) -> Matrix:
        encoded, offsets = self.encoding.matrix(data), self.encoding.starts()
        if all(len(term.factors) == 1 and not term.knots for term in self.terms):
            return encoded
        starts = self.starts()
        matrix = np.ones((len(data), starts[-1]), order="F")
        for term, start, end in zip(self.terms, starts, starts[1:], strict=False):
            if term.knots:
                values = encoded[:, offsets[term.factors[0]]]
                matrix[:, start:end] = natural_spline(values, np.array(term.knots))[:, 1:]
                continue
            for column, monomial in enumerate(self.monomials(term), start):
                for factor, place in monomial:
                    matrix[:, column] *= encoded[:, offsets[factor] + place]
        return matrix


def product_name(names: Sequence[str]) -> str:
    return f"{names[0]}^2" if len(names) == 2 and names[0] == names[1] else ":".join(names)


def natural_spline(values: Vector, knots: Vector) -> Matrix:
    """For each knot, the natural cubic spline that is 1 there and 0 at the others."""
    gaps, identity = np.diff(knots), np.eye(len(knots))
    slopes = np.diff(identity, axis=0) / gaps[:, None]
    system = np.diag(2 * (gaps[:-1] + gaps[1:])) + np.diag(gaps[1:-1], 1) + np.diag(gaps[1:-1], -1)
    curvatures = np.zeros_like(identity)
    curvatures[1:-1] = np.linalg.solve(system, 6 * np.diff(slopes, axis=0))

    piece = np.searchsorted(knots[1:-1], values)
    after = (values - knots[piece]) / gaps[piece]
    basis = np.zeros((len(values), len(knots)))
    for share, knot in ((1 - after, piece), (after, piece + 1)):
        # Past the end knots the cubic continues along its tangent.
        bend = np.where(share > 1, 2 * (share - 1), np.clip(share, 0, 1) ** 3 - share)
        basis += (bend * gaps[piece] ** 2 / 6)[:, None] * curvatures[knot]
        basis[np.arange(len(values)), knot] += share
    return basis


def _knots(values: Vector, df: int) -> list[float]:
    """Up to df + 1 quantiles, taken of the distinct values if ties would merge any."""
    levels = np.linspace(0, 1, df + 1)
    knots = np.unique(np.quantile(values, levels))
    distinct = np.unique(values)
    if len(distinct) <= df + 1:
        return distinct.tolist()
    return (knots if len(knots) > df else np.quantile(distinct, levels)).tolist()
