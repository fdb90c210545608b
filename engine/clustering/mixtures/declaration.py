"""What the methods that fit mixtures declare alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from engine.clustering.mixtures import effort

MOST_COMPONENTS, MOST_STARTS, MOST_REPLICATES = 100, 100_000, 10**7
Count = Annotated[int, Field(ge=1, le=MOST_COMPONENTS)]
Counts = Count | Annotated[list[Count], Field(min_length=1, max_length=MOST_COMPONENTS)]


def counts_field() -> Any:
    return Field(
        default=list(range(1, 10)),
        description="A number of clusters, or a list of them to choose from by BIC.",
    )


def starts_field() -> Any:
    return Field(
        default=None,
        ge=1,
        le=MOST_STARTS,
        description="Fresh starts of each candidate, which at least as many restarts from the best "
        "fits follow. By default 10 to 100, more for a smaller job.",
    )


@dataclass(frozen=True)
class Workload:
    """A search, as far as its size is known beforehand."""

    keys: Sequence[tuple[str, int]]
    rows: int
    columns: int
    iteration: Callable[[str, int, int], float]  # seconds, by model, clusters and rows

    @property
    def most_clusters(self) -> int:
        return max(clusters for _, clusters in self.keys)

    def default_starts(self) -> int:
        return effort.default_starts(self._iterations)

    def seconds(self, starts: int, cases: int) -> float:
        """`cases` are more than the rows where equal ones are merged."""
        reading = 2e-8 * self.rows * (self.columns + self.most_clusters)
        thinning = self.rows / max(self._searched, 1)
        slowed = [each * effort.creep(cases, self.columns) for each in self._iterations]
        return reading + effort.fitting_seconds(slowed, starts, thinning)

    def memory(self, cells_per_component: float, starts: int) -> float:
        """The data's copies and the posteriors, and the best fit of every block of starts."""
        fits = sum(clusters for _, clusters in self.keys) * (5 + starts)
        by_row = 6 * (self.columns + 2) + 3 * self.most_clusters
        return 2e7 + 8.0 * (self.rows * by_row + fits * cells_per_component)

    @property
    def _searched(self) -> int:
        return effort.search_rows(self.rows, self.most_clusters, self.columns)

    @property
    def _iterations(self) -> list[float]:
        return [self.iteration(*key, self._searched) for key in self.keys]
