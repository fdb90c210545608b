"""The table of coded columns, worked on a block of rows at a time and never held whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpstrf

from engine.components import loops
from engine.components.decomposition import EPSILON
from engine.components.variables import Components, Scaling, Variables
from engine.core.arrays import Matrix, Vector
from engine.core.dimensions import fixed_signs
from engine.core.runner import checkpoint, spans

_BLOCK_CELLS, _FEWEST_ROWS, _MOST_ROWS = 200_000, 512, 4000  # a block stays in the cache


@dataclass(frozen=True, eq=False)
class CodedTable:
    variables: Variables
    scaling: Scaling

    @classmethod
    def learn(cls, variables: Variables, masses: Vector) -> Self:
        """Scaled under `masses`, which sum to 1. Every level has to occur."""
        found = np.array([loops.moments(values, masses) for values in variables.numbers])
        shares = np.zeros((variables.level_starts[-1], 1))
        loops.add_by_level(variables.codes, variables.level_starts, 0, masses[:, None], shares)
        centres, deviations = found.reshape(-1, 2).T.copy()
        return cls(variables, Scaling(centres, deviations, np.minimum(shares[:, 0], 1)))

    @property
    def width(self) -> int:
        return len(self.scaling.centres) + len(self.scaling.shares)

    @property
    def variances(self) -> Vector:
        return np.r_[self.scaling.deviations > 0, 1 - self.scaling.shares]

    @property
    def null(self) -> float:
        """The variance that round-off can give to a combination of columns that has none."""
        rows = len(self.variables)
        # Counting adds the same mass again and again, so its errors do not cancel.
        return 8 * EPSILON * (self.width + (rows if len(self.variables.codes) else rows**0.5))

    @cached_property
    def _is_near_zero(self) -> bool:
        """All numbers, with offsets so small that they can cost two digits at most."""
        are_near = np.abs(self.scaling.centres) < 100 * self.scaling.deviations
        return not len(self.scaling.shares) and bool(are_near.all())

    def root(self, masses: Vector) -> Matrix:
        """A few rows whose cross-products are the coded columns' covariances.

        They stand in for the table in every later step, which so costs nothing per row.
        """
        if len(self.variables) <= self.width:
            return self._weighted_rows(masses)
        factor, pivots, rank, _ = dpstrf(self._covariances(masses), tol=self.null, lower=True)
        root = np.empty((rank, self.width))
        root[:, pivots - 1] = np.tril(factor[:, :rank]).T
        return root

    def times(self, coefficients: Matrix) -> Matrix:
        """The coded rows' scores, each column of which is contiguous."""
        centres, deviations = self.scaling.centres, self.scaling.deviations
        count, roots = len(centres), np.sqrt(self.scaling.shares)
        if self._is_near_zero:
            slopes = coefficients.T / deviations
            scores = slopes @ self.variables.numbers
            scores -= (slopes @ centres)[:, None]
            return scores.T
        scores = np.empty((coefficients.shape[1], len(self.variables)))
        of_numbers = np.ascontiguousarray(coefficients[:count].T)
        of_levels = np.ascontiguousarray(coefficients[count:] / roots[:, None])
        offset = -roots @ coefficients[count:]
        for rows, block in self._blocks():
            np.matmul(of_numbers, block, out=scores[:, rows])
            if len(roots):
                scores[:, rows] += self._of_levels(rows, of_levels, offset).T
        return scores.T

    def squared_distances(self, metric: Vector) -> Vector:
        """Of each row from the centre, with the coded columns multiplied by `metric`."""
        count, shares = len(self.scaling.centres), self.scaling.shares
        of_numbers, of_levels = metric[:count] ** 2, metric[count:] ** 2
        steps, offset = (of_levels * (1 / shares - 2))[:, None], np.array([of_levels @ shares])
        distances = np.empty(len(self.variables))
        for rows, block in self._blocks():
            distances[rows] = of_numbers @ np.square(block, out=block)
            distances[rows] += self._of_levels(rows, steps, offset)[:, 0]
        return distances

    def components(
        self, root: Matrix, coefficients: Matrix, eigenvalues: Vector, total: float, metric: Vector
    ) -> Components:
        """The components with these coefficients, each turned towards its leading column."""
        images = root @ coefficients
        images /= np.abs(images).max(axis=0)
        covariances = root.T @ (images / np.linalg.norm(images, axis=0))
        signs = fixed_signs(covariances * metric[:, None])
        return Components(
            scaling=self.scaling,
            eigenvalues=eigenvalues,
            total=total,
            coefficients=coefficients * signs,
            covariances=covariances * signs,
            metric=metric,
            scores=self.times(coefficients * signs),
        )

    def _blocks(self, by_row: Vector | None = None) -> Iterator[tuple[slice, Matrix]]:
        """The standardised numbers of a run of rows, in a buffer that the next run overwrites."""
        numbers, deviations = self.variables.numbers, self.scaling.deviations
        factors = 1 / np.where(deviations > 0, deviations, np.inf)
        size = min(max(_BLOCK_CELLS // max(len(numbers), 1), _FEWEST_ROWS), _MOST_ROWS)
        block, ones = np.empty((0, 0)), np.ones(size)
        for span in spans(len(self.variables), size):
            checkpoint()
            if block.shape[1] != len(span):
                block = np.empty((len(numbers), len(span)))
            rows = slice(span.start, span.stop)
            scales = ones if by_row is None else by_row[rows]
            loops.standardise(numbers, span.start, self.scaling.centres, factors, scales, block)
            yield rows, block

    def _of_levels(self, rows: slice, values: Matrix, offset: Vector) -> Matrix:
        sums = np.tile(offset, (rows.stop - rows.start, 1))
        if len(values):
            starts = self.variables.level_starts
            loops.add_levels(self.variables.codes, starts, rows.start, values, sums)
        return sums

    def _covariances(self, masses: Vector) -> Matrix:
        """Only the lower triangle is filled."""
        count, shares = len(self.scaling.centres), self.scaling.shares
        codes, starts, roots = self.variables.codes, self.variables.level_starts, np.sqrt(masses)
        products, burt = np.zeros((count, count), order="F"), np.diag(shares)
        sums, means = np.zeros((len(shares), count)), np.zeros(count)
        for rows, block in self._blocks(roots):
            if count:
                dsyrk(1.0, block.T, 1.0, products, trans=True, lower=True, overwrite_c=True)
            if not self._is_near_zero:
                means += block @ roots[rows]
            if len(shares):
                loops.add_pairs(codes, starts, rows.start, masses[rows], burt)
            if len(shares) and count:
                weighted = np.ascontiguousarray((block * roots[rows]).T)
                loops.add_by_level(codes, starts, rows.start, weighted, sums)
        covariances = np.block([[products, sums.T], [sums, burt]])
        # The numbers' means are what rounding the centres has left of a large offset.
        means, factors = np.r_[means, shares], np.r_[np.ones(count), 1 / np.sqrt(shares)]
        covariances -= np.outer(means, means)
        covariances *= factors
        covariances *= factors[:, None]
        return covariances

    def _weighted_rows(self, masses: Vector) -> Matrix:
        count, shares = len(self.scaling.centres), self.scaling.shares
        table = np.zeros((self.width, len(masses)))
        for rows, block in self._blocks():
            table[:count, rows] = block
        variables, answered = np.nonzero(self.variables.codes >= 0)
        levels = self.variables.level_starts[variables] + self.variables.codes[variables, answered]
        table[count + levels, answered] = 1 / np.sqrt(shares[levels])
        table -= (table @ masses)[:, None]
        table *= np.sqrt(masses)
        return table.T
