"""What a shard computes: the bridge from stored jobs to the engine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pydantic_core import to_json

import engine
from engine.catalog import methods
from engine.core.batch import Batch
from engine.core.method import Analysis
from engine.core.prediction import NoFit, Prediction, Stage, load_model
from engine.core.replay import DivergedError, Round, advance
from engine.core.report import Report, Result, build_result
from engine.core.runner import Runner
from workers.blobs import Blobs
from workers.chains import load_columns, load_linked, profile_of
from workers.jobs import PLANNER
from workers.records import Fit, JobSpec, StoredResult
from workers.shards import Lease
from workers.storage import Storage
from workers.tables import parquet_bytes


@dataclass(frozen=True, kw_only=True)
class _Warm:
    """A sharded job's inputs and current round, kept for its next shard."""

    job_id: str
    computation: Callable[[Runner], Report]
    round_number: int
    round: Round


class Executor:
    """Belongs to one thread."""

    def __init__(self, storage: Storage, wake: Callable[[int], None]) -> None:
        self._storage = storage
        self._wake = wake
        self._warm: _Warm | None = None

    def forget(self) -> None:
        self._warm = None

    def execute(self, lease: Lease) -> None:
        shards = self._storage.shards
        warm = self._warm if self._warm and self._warm.job_id == lease.job_id else None
        if warm and warm.round_number == lease.round and lease.number != PLANNER:
            shards.finish(lease, warm.round.compute(lease.blocks))
            return

        computation = warm.computation if warm else self._load(lease.spec)
        outcome = advance(computation, *(shards.history(lease) if lease.round else ()))
        remember = partial(_Warm, job_id=lease.job_id, computation=computation)
        if lease.number != PLANNER:
            if not isinstance(outcome, Round):
                raise DivergedError("The replay ended before its round.")
            self._warm = remember(round_number=lease.round, round=outcome)
            shards.finish(lease, outcome.compute(lease.blocks))
        elif isinstance(outcome, Round):
            shards.plan(lease, outcome)
            self._warm = remember(round_number=lease.round + 1, round=outcome)
            self._wake(len(outcome.shards) - 1)
        else:
            shards.succeed(lease, _store(self._storage.blobs, build_result(outcome)))
            if warm:
                self.forget()

    def _load(self, spec: JobSpec) -> Callable[[Runner], Report]:
        blobs = self._storage.blobs
        analysis = analysis_of(spec, blobs)
        data = load_columns(blobs, spec.table, analysis.reads(profile_of(blobs, spec.table)))
        inputs = analysis.check(replace(data, linked=load_linked(blobs, spec.linked)))
        return partial(analysis.run, inputs, spec.seed)


def analysis_of(spec: JobSpec, blobs: Blobs) -> Analysis:
    if spec.applies:
        return prediction_of(spec.applies, spec.through, blobs)
    method = methods()[spec.method]
    if spec.each:
        return Batch.of(method, spec.params, spec.each)
    return method.model_validate(spec.params)


def prediction_of(fit: Fit, through: list[Fit], blobs: Blobs) -> Prediction:
    def stage(fit: Fit) -> Stage:
        model = load_model(methods()[fit.method], blobs.read(fit.model)) if fit.model else NoFit()
        return Stage(model, fit.provides)

    return Prediction(stage(fit).model, tuple(map(stage, through)))


def _store(blobs: Blobs, result: Result) -> StoredResult:
    digests = iter(
        blobs.put(
            *map(parquet_bytes, result.tables.values()),
            *(to_json(chart, inf_nan_mode="null") for chart in result.charts.values()),
            *([result.model.to_bytes()] if result.model else []),
        )
    )
    return StoredResult(
        version=engine.__version__,
        headline=result.headline,
        summary=result.summary.model_dump(mode="json"),
        warnings=result.warnings,
        tables={name: next(digests) for name in result.tables},
        charts={name: next(digests) for name in result.charts},
        model=next(digests, None),
    )
