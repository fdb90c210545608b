"""What a scaling costs, and so how much of each kind of work a problem of some size gets.

These figures plan the work; no clock is ever read.
"""

import math
from dataclasses import dataclass

_LONGEST_WALK = 30.0  # seconds, without a budget
_SHORT_SEARCH = 0.1
_REFITTING = 0.1
_COUNTLESS = 10**30


@dataclass(frozen=True)
class Effort:
    cases: int
    pairs: int
    dimensions: int
    ordinal: bool
    by_pairs: bool

    @property
    def elements(self) -> int:
        return self.pairs if self.by_pairs else self.cases

    @property
    def evaluation_seconds(self) -> float:
        cells = self.cases * (self.cases + 25) + 500
        # Pairs in rank order are scattered over a matrix that outgrows the caches.
        ranking = self.pairs * min(8e-9 + 3e-11 * self.cases, 4e-8) * self.ordinal
        return 2.5e-10 * cells * (1 + 0.6 * max(self.dimensions, 2)) + ranking

    @property
    def subset_seconds(self) -> float:
        return 4 * self.evaluation_seconds

    @property
    def fit_seconds(self) -> float:
        return 1e-4 + 30 * self.evaluation_seconds

    @property
    def fits(self) -> int:
        """How many fits are cheap; none if too few for a choice among starts."""
        fits = int(_REFITTING / self.fit_seconds)
        return fits if fits >= 4 else 0

    @property
    def confirmations(self) -> int:
        """How many starts must agree on a minimum. Few cases have the most false ones."""
        return min(max(7000 // self.cases**2, 2), 40)

    @property
    def finalists(self) -> int:
        return min(max(self.fits // 10, 2), max(2 * self.confirmations, 12))

    @property
    def starts(self) -> int:
        """For each finalist, beside the map that it came with."""
        return min(self.fits // self.finalists, 6)

    def starts_among(self, finalists: int) -> int:
        return max(min(self.fits // (2 * finalists), self.thorough_starts), self.starts)

    @property
    def thorough_starts(self) -> int:
        return min(max(self.fits // 2, 1), 40)

    @property
    def tolerance(self) -> float:
        """For a final fit: the share of the misfit that one more step may still promise."""
        return 1e-11 if self.fits else 1e-7

    def subsets(self, size: int) -> int:
        """How many there are, or some number too large to walk."""
        if min(size, self.elements - size) > 100:
            return _COUNTLESS
        return min(math.comb(self.elements, size), _COUNTLESS)

    def laps(self, size: int) -> int:
        """How many times the whole walk is cheap."""
        lap_seconds = self.subsets(size) * self.subset_seconds + 10 * self.fit_seconds
        return min(max(int(_REFITTING / lap_seconds), 1), self.confirmations)

    def affordable(self, seconds: float) -> int:
        return max(int(seconds / self.subset_seconds), 1)

    def default_budget(self, size: int, *, automatic: bool = False) -> int:
        """Every subset if that is quick, and otherwise a short search.

        A subset that a threshold has chosen needs only a proof that is nearly free, or else enough
        of its neighbours to name a runner-up.
        """
        short = max(self.affordable(_SHORT_SEARCH), 8)
        longest, most = (short, 200) if automatic else (self.affordable(_LONGEST_WALK), 3000)
        return self.subsets(size) if self.subsets(size) <= longest else min(short, most)

    def seconds(self, subsets: int) -> float:
        """A whole analysis that evaluates this many subsets."""
        # Choosing among pairs means sorting all their residuals, over and over.
        choosing = self.by_pairs * (min(1e-4 * self.pairs, 1) + 3e-6 * self.pairs)
        searching = (2 + 4 * self.by_pairs) * subsets * self.subset_seconds
        return 0.5 + 40 * self.fit_seconds + choosing + searching

    @property
    def memory(self) -> float:
        return 8.0 * self.cases**2 * (14 if self.ordinal or self.by_pairs else 6)
