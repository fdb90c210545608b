"""`python -m tests.support.probe`: `partita`, plus a method that misbehaves to order."""

import os
import signal
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

from service import cli

cli.main()  # as the real command does, before NumPy is imported

import numpy as np  # noqa: E402

from engine.catalog import methods  # noqa: E402
from engine.core.method import About, Cost, Example, Method  # noqa: E402
from engine.core.report import Report, Summary, table  # noqa: E402
from engine.core.simulation import stream  # noqa: E402


class ProbeSummary(Summary):
    total: float


@dataclass(frozen=True)
class ProbeReport(Report):
    draws: list[float]

    def summary(self) -> ProbeSummary:
        return ProbeSummary(total=sum(self.draws))

    def headline(self):
        return "Probed."

    @table("draws")
    def draws_table(self):
        return {"draw": self.draws}


class Probe(Method):
    about: ClassVar = About(
        name="probe", title="Probe", question="?", sources=[], example=Example("stamps")
    )

    rounds: int = 1
    blocks: int = 1
    seconds: float = 0
    trace: str | None = None  # a file that gets the round, block and process of every start
    fault: Literal["die", "exhaust_memory", "raise"] | None = None

    def cost(self, profile):
        return Cost(
            seconds=self.rounds * self.blocks * self.seconds, memory=0, remedy="Probe less."
        )

    def check(self, data):
        return None

    def run(self, inputs, seed, runner) -> ProbeReport:
        draws = []
        for round in range(self.rounds):
            work = partial(self.block, seed, round, sum(draws))
            with runner.part(1 / (self.rounds - round)):
                draws += runner.map(work, range(self.blocks), seconds=self.seconds)
        return ProbeReport(draws)

    def block(self, seed, round, carried, block):
        if self.trace:
            with Path(self.trace).open("a") as trace:
                trace.write(f"{round} {block} {os.getpid()}\n")
        time.sleep(self.seconds)
        if self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "exhaust_memory":
            np.empty(2**31)
        if self.fault == "raise":
            raise KeyError("a secret cell")
        return stream(seed, round, block).random() + carried % 1


Probe.__module__ = "engine.probes"  # which gives it a family
methods().modules["probe"] = __name__

if __name__ == "__main__":
    cli.app()
