"""The order that best sums up many judges' rankings."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from engine.core.arrays import BoolMatrix, IntVector, Matrix
from engine.core.columns import default_label, many_columns, one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.ranking.consensus.report import MOST_DRAWN, ConsensusReport
from engine.ranking.consensus.results import (
    ITERATIONS,
    LARGEST_ENUMERATED,
    LARGEST_PROGRAMME,
    MOST_VOTES,
    Rule,
    default_starts,
    enumeration_seconds,
    pairs_of,
    start_seconds,
    tally_seconds,
)
from engine.ranking.identifiers import identifier_notices, without_identifier


class Ballots(NamedTuple):
    judges: Dataset
    ranks: Matrix  # items by judges


class RankAggregation(Method):
    """Finds the order of the items that correlates best with the judges' rankings, and proves it
    best or bounds the best. A row is a judge and a column an item; ties and gaps are allowed."""

    about: ClassVar[About] = About(
        name="rank_aggregation",
        title="Rank aggregation",
        question="Which one order best sums up all these rankings?",
        sources=["Saporta, P9 to P12"],
        example=Example("rankrock"),
    )

    columns: list[str] = many_columns("The items. Lower is better; only order counts.", "number")
    label: str | None = one_column("What names the judges.", default="none")
    rule: Rule = "kemeny"
    """`kemeny` has the fewest disagreements on pairs, and `borda` orders by mean rank. The squared
    rules find the axis that most judges share, whichever way round they take it."""
    gaps: Literal["unknown", "last"] = "unknown"
    """An empty cell says nothing of that item; or it comes last, as in a list of the top five."""
    starts: int | None = Field(default=None, ge=1, le=100_000)
    """Of the local search. By default 8 for `kemeny` and 100 for the squared rules; fewer if they
    would take over ten seconds."""
    budget: int = Field(default=ITERATIONS, ge=0, le=10**8)
    """Iterations for proving Kemeny's order: the default is a few seconds' worth."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        columns = method.columns if self.columns else without_identifier(method.columns, profile)
        if len(columns) < 2:
            detail = (
                f"A ranking needs at least 2 number columns; found {len(columns)}. "
                "Give a row for each judge and a column of ranks for each item."
            )
            raise InputError("too_few_columns", detail, parameter="columns")
        label = method.label or default_label(profile)
        return method.model_copy(update={"columns": columns, "label": label})

    def cost(self, profile: Profile) -> Cost:
        items, judges = len(self.columns), profile.rows
        starts = self.starts or default_starts(self.rule, items, judges)
        search = 1.5 * starts * start_seconds(self.rule, items, judges)
        if self.rule == "kemeny":
            iterations = min(self.budget, items**3 * min(items / 100, 1) ** 2)
            search += 2e-10 * items**3 + 9e-5 * iterations
        elif self.rule == "borda":
            search = 0
        elif items <= LARGEST_ENUMERATED:
            search = enumeration_seconds(items, judges)
        held = {
            "kemeny": 500 * min(items, LARGEST_PROGRAMME) ** 2,
            "squared_kendall": 32 * min(pairs_of(items) * judges, MOST_VOTES),
        }
        reporting = 2e-3 + 8e-6 * items + 1e-6 * min(items, MOST_DRAWN) ** 2 + 2e-8 * items * judges
        return Cost(
            seconds=tally_seconds(items, judges) + search + reporting,
            memory=2e6 + 8.0 * (7 * items * judges + 8 * items**2) + held.get(self.rule, 0),
            remedy="Choose fewer 'columns', or lower 'starts' or 'budget'.",
        )

    def check(self, data: Dataset) -> Ballots:
        ranks = np.array([data.vector(name) for name in self.columns])
        if self.gaps == "last":
            ranks[np.isnan(ranks)] = np.inf
        voting = np.fmin.reduce(ranks) < np.fmax.reduce(ranks)
        if not voting.any():
            detail = "No judge puts any item ahead of another. Give a row of ranks for each judge."
            raise InputError("too_few_rows", detail)
        if not voting.all():
            kept = np.flatnonzero(voting)
            dropped = data.rows_dropped + len(data) - len(kept)
            data, ranks = replace(data.take(kept), rows_dropped=dropped), ranks.take(kept, axis=1)
        if apart := [self.columns[item] for item in _unlinked(~np.isnan(ranks))]:
            detail = (
                f"No judge compares {quoted(apart)} with any of the other items, so no order can "
                "place them. Leave them out of 'columns', or set 'gaps' to 'last'."
            )
            raise InputError("unranked_item", detail, parameter="columns", column=apart[0])
        return Ballots(data, ranks)

    def run(self, inputs: Ballots, seed: int, runner: Runner) -> ConsensusReport:
        from engine.ranking.consensus.rules import aggregate_ranks
        from engine.ranking.consensus.tally import agreements

        ranks, profile = inputs.ranks, inputs.judges.profile
        found, votes = aggregate_ranks(ranks, self.rule, self.starts, self.budget, seed, runner)
        return ConsensusReport(
            rule=self.rule,
            names=self.columns,
            judges=inputs.judges,
            label=self.label,
            notices=identifier_notices(self.columns, profile, self.reads(profile)),
            found=found,
            votes=votes,
            net_votes=partial(agreements, ranks, found.order, True),
        )


def _unlinked(ranked: BoolMatrix) -> IntVector:
    """The items that no chain of judges links to the most often ranked one."""
    linked = np.zeros(len(ranked), dtype=np.bool_)
    heard = np.zeros(ranked.shape[1], dtype=np.bool_)
    new = np.arange(len(ranked)) == ranked.sum(axis=1).argmax()
    while new.any():
        linked |= new
        judges = ranked[new].any(axis=0) & ~heard
        heard |= judges
        new = ranked.compress(judges, axis=1).any(axis=1) & ~linked
    return np.flatnonzero(~linked)
