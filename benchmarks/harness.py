"""What every benchmark needs: a clock, R, and a way to report."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Comparison:
    work: str
    seconds: float
    peer: str
    peer_seconds: float  # for the same work, scaled up if the peer did a part of it
    target: float  # the ratio to reach
    agrees: bool  # our answer is equal or better

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def timed[Value](action: Callable[[], Value], repeats: int = 3) -> tuple[float, Value]:
    """The shortest wall-clock time of a few runs, and the last value."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = action()
        times.append(time.perf_counter() - start)
    return min(times), value


def peak_memory(pid: int) -> int:
    """The most bytes that a process has held."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0])


def run_r(code: str, **inputs: Any) -> Any:
    """The value of R code, which finds `inputs` as variables. `cpu(expr)` times an expression."""
    script = f"""
        invisible(list2env(jsonlite::fromJSON(file("stdin")), globalenv()))
        cpu <- function(expr) sum(system.time(expr)[c("user.self", "sys.self")])
        value <- suppressMessages(suppressWarnings({{ {code} }}))
        cat("\\n", jsonlite::toJSON(value, auto_unbox = TRUE, digits = NA))
    """
    finished = subprocess.run(
        [os.environ.get("RSCRIPT", "Rscript"), "-e", script],
        input=json.dumps(inputs, default=lambda array: array.tolist()),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(finished.stdout.splitlines()[-1])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
