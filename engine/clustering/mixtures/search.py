"""The search for each candidate's highest maximum.

Fresh starts come first. In each later round a candidate restarts from the best fits so far: its
own with a component moved, another model's, or one with a cluster more or fewer.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import ne
from zlib import crc32

import numpy as np

from engine.clustering.mixtures import effort
from engine.clustering.mixtures.family import Family
from engine.clustering.mixtures.layout import Fit
from engine.clustering.mixtures.results import Outcome, Runs, Status
from engine.core.arrays import Matrix
from engine.core.runner import INLINE, Runner
from engine.core.simulation import stream
from engine.core.starts import BestStart, Candidate, best_starts

Key = tuple[str, int]  # a model and a number of clusters

# Gains in log-likelihood per row at which EM stops, each with its most iterations.
_ROUGH, _FINE, _FINAL = (1e-4, 150), (1e-7, 1000), (1e-12, 2000)
_ROUGHEST = 0.5  # the same gain for all rows together
_SAME = 5  # rough fits within so many such gains count as one maximum


@dataclass(frozen=True, eq=False)
class _Record:
    fits: list[Fit] = field(default_factory=list)  # best first; a rough one may yet collapse
    fresh: Runs = field(default_factory=Runs)
    restarted: Runs = field(default_factory=Runs)


def fit_candidates(
    family: Family,
    keys: Sequence[Key],
    starts: int,
    seed: int,
    runner: Runner = INLINE,
    *,
    thorough: bool = True,
) -> list[Outcome]:
    """Fit every model and number of clusters in `keys`, from `starts` fresh starts each.

    A search that is not `thorough`, as for a replicate, has one short round of restarts, and
    fits even candidates that have too few rows to be compared by BIC.
    """
    forms = [(family.simplest_form(*key), key[1]) for key in keys]
    possible = [key for key in dict.fromkeys(forms) if family.has_rows_for(*key)]
    comparable = [key for key in possible if thorough and family.is_comparable(*key)]
    records = {key: _Record() for key in comparable or possible}
    sample = _subsample(family, max(clusters for _, clusters in keys), seed)
    rounds, few = effort.RESTART_ROUNDS if thorough else 1, math.ceil(starts / 3)
    with runner.part(
        0.9 if sample is family else 0.9 * (len(sample.cells) / len(family.cells)) ** 0.5
    ):
        for round in range(rounds + 1):
            leaders = _leaders(sample, records) if thorough else []
            counts = {key: few if round and key not in leaders else starts for key in records}
            with runner.part(1 / (rounds + 1 - round)):
                records = _round(sample, records, counts, round, seed, runner)
    if sample is not family:
        with runner.part(0.4):
            records = _refined(family, records, list(records), (_gain(family), _ROUGH[1]), runner)
        with runner.part(0.3):
            counts = dict.fromkeys(_leaders(family, records), effort.FULL_RESTARTS)
            records = _round(family, records, counts, rounds + 1, seed, runner)
    with runner.part(0.9):
        records = _refined(family, records, list(records), _FINE, runner)
    converged = {key for key, record in records.items() if record.fits and record.fits[0].converged}
    if thorough:
        records = _refined(family, records, _leaders(family, records)[:1], _FINAL, runner)
    return [
        _outcome(family, key, records.get(form), form in converged)
        for key, form in zip(keys, forms, strict=True)
    ]


def _subsample(family: Family, clusters: int, seed: int) -> Family:
    """Rows drawn by their importance and weighted back, if there are many."""
    wanted = effort.search_rows(len(family.cells), clusters, family.cells.shape[1])
    if wanted == len(family.cells):
        return family
    importance = family.importance()
    chances = np.minimum(importance * (wanted / importance.sum()), 1)
    kept = np.flatnonzero(stream(seed).random(len(chances)) < chances)
    weights = family.weights[kept] / chances[kept]
    return replace(family, cells=family.cells[kept], weights=weights / weights.mean())


def _gain(family: Family) -> float:
    return min(_ROUGH[0], _ROUGHEST / len(family.cells))


def _leaders(family: Family, records: Mapping[Key, _Record]) -> list[Key]:
    bics = {
        key: family.penalty(*key) - 2 * record.fits[0].log_likelihood
        for key, record in records.items()
        if record.fits
    }
    return sorted(bics, key=bics.__getitem__)[: effort.LEADERS]


def _round(
    family: Family,
    records: dict[Key, _Record],
    counts: Mapping[Key, int],
    round: int,
    seed: int,
    runner: Runner,
) -> dict[Key, _Record]:
    fits = {key: record.fits[0] for key, record in records.items() if record.fits}
    same, columns = _SAME * _gain(family), family.cells.shape[1]

    def attempt(key: Key, start: int, rng: np.random.Generator) -> Fit | None:
        model, clusters = key
        moments = _restart(family, key, fits, start + round, rng) if round else None
        if moments is None:
            moments = family.fresh(model, clusters, start + round, rng)
        target = fits[key].log_likelihood - same * family.size if key in fits else -math.inf
        return family.fitted(
            model, family.adapted(moments, model), _gain(family), _ROUGH[1], target
        )

    def loss(fit: Fit) -> float:
        """Positive and free of units, as a relative tolerance needs."""
        return math.exp(min(-fit.log_likelihood / family.size / columns, 700))

    candidates = {
        key: Candidate(
            attempt=partial(attempt, key),
            starts=count if key[1] > 1 or family.noisy else 1,
            seconds=effort.start_seconds(family.seconds(*key)),
            key=(crc32(key[0].encode()), key[1], round),
        )
        for key, count in counts.items()
        if key[1] > 1 or family.noisy or not round
    }
    found = best_starts(list(candidates.values()), loss, seed, runner, same / columns)
    return records | {
        key: _updated(records[key], new, same * family.size)
        for key, new in zip(candidates, found, strict=True)
    }


def _updated(old: _Record, new: BestStart[Fit], same: float) -> _Record:
    highest = old.fits[0].log_likelihood if old.fits else -math.inf
    gain = new.fit.log_likelihood - highest if new.fit else 0
    fits = [new.fit, *old.fits] if new.fit and gain > 0 else old.fits
    if not old.fresh.made:
        return _Record(fits, Runs(new.starts, new.reached))
    fresh, restarted = (
        Runs(runs.made, runs.reached * (gain <= same)) for runs in (old.fresh, old.restarted)
    )
    return _Record(fits, fresh, Runs(restarted.made + new.starts, restarted.reached + new.reached))


def _restart(
    family: Family, key: Key, fits: Mapping[Key, Fit], turn: int, rng: np.random.Generator
) -> Matrix | None:
    model, clusters = key
    fewer, own, more = (
        fits.get((family.simplest_form(model, count), count))
        for count in range(clusters - 1, clusters + 2)
    )
    if turn % 4 == 0 and (others := [each for each in fits if each[1] == clusters and each != key]):
        # More likely a model whose name differs in one letter.
        distances = np.array([sum(map(ne, other, model, strict=False)) for other, _ in others])
        return fits[others[(distances**3 * rng.exponential(size=len(others))).argmin()]].moments
    if turn % 4 == 1 and fewer:
        return family.grown(fewer.moments, rng)
    if turn % 4 == 2 and more:
        return _shrunk(more.moments, rng)
    return family.grown(_shrunk(own.moments, rng), rng) if own and clusters > 1 else None


def _shrunk(moments: Matrix, rng: np.random.Generator) -> Matrix:
    """Without one component, more likely a small one."""
    lost = (np.sqrt(moments[:-1, 0]) * rng.exponential(size=len(moments) - 1)).argmin()
    moments = np.concatenate([moments[:lost], moments[lost + 1 :]])
    moments[:, 0] /= moments[:, 0].sum()
    return moments


def _refined(
    family: Family,
    records: dict[Key, _Record],
    keys: Sequence[Key],
    accuracy: tuple[float, int],
    runner: Runner,
) -> dict[Key, _Record]:
    """Each of `keys` keeps only its best fit that stays sound when taken further."""

    def refine(key: Key) -> list[Fit]:
        further = (family.fitted(key[0], fit, *accuracy) for fit in records[key].fits)
        return next(([fit] for fit in further if fit), [])

    seconds = [effort.REFINING_ITERATIONS * family.seconds(*key) for key in keys]
    refined = zip(keys, runner.map(refine, keys, seconds=seconds), strict=True)
    return records | {key: replace(records[key], fits=fits) for key, fits in refined}


def _outcome(family: Family, key: Key, record: _Record | None, converged: bool) -> Outcome:
    named = partial(Outcome, model=key[0], clusters=key[1], parameters=family.parameters(*key))
    if record is None:
        return named(status="too_few_rows")
    if not record.fits:
        return named(
            status="degenerate",
            fresh=Runs(record.fresh.made),
            restarted=Runs(record.restarted.made),
        )
    fit = record.fits[0]
    status: Status = "fitted" if converged or fit.converged else "not_converged"
    return named(
        status=status,
        fit=fit,
        log_likelihood=family.log_likelihood(fit),
        bic=family.parameters(*key) * math.log(family.size) - 2 * family.log_likelihood(fit),
        score=family.penalty(*key) - 2 * family.log_likelihood(fit),
        fresh=record.fresh,
        restarted=record.restarted,
    )
