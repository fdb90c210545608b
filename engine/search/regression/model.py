"""The chosen model: stored for prediction, and written out in the data's own units."""

from itertools import product

import numpy as np

from engine.core.arrays import Matrix
from engine.core.dataset import Dataset
from engine.core.encoding import NumberCoding
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns
from engine.search.regression.findings import Hinge, basis_matrix
from engine.search.regression.terms import Term, Terms, product_name

INTERCEPT = "(intercept)"


class RegressionModel(FittedModel):
    terms: Terms
    hinges: list[list[Hinge]] | None  # MARS's products of the terms' columns
    coefficients: list[float]  # the intercept first, in the response's units

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.terms.encoding.needs()

    def check(self, data: Dataset) -> None:
        self.terms.encoding.check(data)

    def predict(self, data: Dataset) -> Columns:
        design = self.terms.matrix(data)
        basis = design if self.hinges is None else basis_matrix(design, self.hinges)
        return {"prediction": self.coefficients[0] + basis @ self.coefficients[1:]}

    def in_original_units(self) -> tuple[list[str], Matrix]:
        """A name for each coefficient, and the matrix that takes the stored ones to those."""
        columns = [
            (term, monomial) for term in self.terms.terms for monomial in self.terms.monomials(term)
        ]
        if self.hinges is not None:
            parts = [
                [self._hinge(hinge, *columns[hinge.column]) for hinge in p] for p in self.hinges
            ]
            names = [":".join(name for name, _ in part) for part in parts]
            scales = [np.prod([1 / scale for _, scale in part]) for part in parts]
            return [INTERCEPT, *names], np.diag([1, *scales])

        # The hierarchy puts every part of an expanded product among the model's own columns.
        position = {(): 0} | {monomial: row for row, (_, monomial) in enumerate(columns, 1)}
        change = np.zeros((len(position), len(position)))
        for term, monomial in columns:
            lines = [self._line(term, factor) for factor, _ in monomial]
            for kept in product((0, 1), repeat=len(monomial)):
                part = tuple(each for each, keep in zip(monomial, kept, strict=True) if keep)
                weight = np.prod([line[keep] for line, keep in zip(lines, kept, strict=True)])
                change[position[part], position[monomial]] += weight
        change[0, 0] = 1
        names = [product_name([self._name(term, *each) for each in m]) for term, m in columns]
        return [INTERCEPT, *names], change

    def _line(self, term: Term, factor: int) -> tuple[float, float]:
        """The intercept and slope of an encoded column in the original one."""
        coding = self.terms.encoding.codings[factor]
        if isinstance(coding, NumberCoding) and not term.knots:
            return -coding.centre / coding.scale, 1 / coding.scale
        return 0, 1

    def _name(self, term: Term, factor: int, place: int) -> str:
        coding = self.terms.encoding.codings[factor]
        if not isinstance(coding, NumberCoding):
            return f"{coding.name}[{coding.levels[place + 1]}]"
        if term.knots:
            return f"{coding.name}[at {coding.centre + coding.scale * term.knots[place + 1]:.10g}]"
        return coding.name

    def _hinge(
        self, hinge: Hinge, term: Term, monomial: tuple[tuple[int, int], ...]
    ) -> tuple[str, float]:
        """A hinge's name, and the unit in which it is stored."""
        name, coding = self._name(term, *monomial[0]), self.terms.encoding.codings[monomial[0][0]]
        if not isinstance(coding, NumberCoding):
            return (name if hinge.sign >= 0 and not hinge.knot else f"(1 - {name})"), 1
        knot = coding.centre + coding.scale * hinge.knot
        above = f"{name} {'+' if knot < 0 else '-'} {abs(knot):.10g}"
        forms = {0: f"({above})", 1: f"h({above})", -1: f"h({knot:.10g} - {name})"}
        return forms[hinge.sign], coding.scale
