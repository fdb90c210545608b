"""What the search asks of a kind of component."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.clustering.mixtures.em import climb
from engine.clustering.mixtures.layout import Fit, Rules, Tiles, tiled
from engine.core.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class Family(ABC):
    """Weighted rows, and the mixtures that may be fitted to them. Starts are given as moments."""

    cells: NDArray[Any]  # (rows, columns)
    weights: Vector  # as counts
    log_noise: float = -math.inf  # the density of a uniform component, in the units of `cells`

    @property
    def noisy(self) -> bool:
        return math.isfinite(self.log_noise)

    @cached_property
    def size(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def tiles(self) -> Tiles:
        return tiled(self.cells, self.weights)

    @abstractmethod
    def rules(self, model: str) -> Rules: ...

    @abstractmethod
    def parameters(self, model: str, clusters: int) -> int: ...

    @abstractmethod
    def has_rows_for(self, model: str, clusters: int) -> bool: ...

    @abstractmethod
    def seconds(self, model: str, clusters: int) -> float:
        """Of one iteration."""

    @abstractmethod
    def fresh(self, model: str, clusters: int, start: int, rng: np.random.Generator) -> Matrix: ...

    @abstractmethod
    def grown(self, moments: Matrix, rng: np.random.Generator) -> Matrix:
        """With one more component."""

    @abstractmethod
    def simulated(self, fit: Fit, rng: np.random.Generator) -> Self:
        """A sample like this one, drawn from `fit`."""

    def is_comparable(self, model: str, clusters: int) -> bool:
        """Whether there are rows enough for its BIC to be trusted."""
        return True

    def simplest_form(self, model: str, clusters: int) -> str:
        return model

    def adapted(self, moments: Matrix, model: str) -> Matrix:
        """Another model's moments, as a start for this one."""
        return moments

    def is_sound(self, model: str, fit: Fit) -> bool:
        return True

    def unearned(self, model: str, fit: Fit) -> float:
        """The part of its log-likelihood that comes of how the cells were recorded."""
        return 0.0

    def importance(self) -> Vector:
        """How much each row deserves a place in a subsample."""
        return self.weights

    def log_likelihood(self, fit: Fit) -> float:
        """In the data's own units."""
        return fit.log_likelihood

    def penalty(self, model: str, clusters: int) -> float:
        """What the score adds to -2 log L: as a rule, what BIC does."""
        return self.parameters(model, clusters) * float(np.log(self.size))

    def fitted(
        self, model: str, start: Matrix | Fit, tolerance: float, most: int, target: float = -np.inf
    ) -> Fit | None:
        """None if degenerate. `tolerance` is a gain in log-likelihood per row."""
        rules, gain = self.rules(model), tolerance * self.size
        fit = climb(self.tiles, rules, start, tolerance=gain, most=most, target=target)
        if not (fit and fit.log_likelihood >= target and self.is_sound(model, fit)):
            return None
        earned = fit.log_likelihood - self.unearned(model, fit)
        return replace(fit, log_likelihood=earned) if earned >= target else None

    def random_rows(self, count: int, rng: np.random.Generator) -> NDArray[Any]:
        return self.cells[self._cumulative.searchsorted(rng.random(count) * self._cumulative[-1])]

    @cached_property
    def _cumulative(self) -> Vector:
        return self.weights.cumsum()


def split(moments: Matrix, rng: np.random.Generator, part: float) -> tuple[Matrix, int]:
    """Moments that begin with a copy of a random component, with `part` of its share; and where
    the original is now."""
    chances = np.sqrt(moments[:-1, 0]).cumsum()
    parent = int(chances.searchsorted(rng.random() * chances[-1]))
    moments = np.concatenate([moments[parent : parent + 1], moments])
    moments[0, 0] *= part
    moments[parent + 1, 0] *= 1 - part
    return moments, parent + 1
