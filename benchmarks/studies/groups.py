"""`python -m benchmarks.studies.groups`: the level of the two tests, and run lengths."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.signal import lfilter

from benchmarks.harness import print_table
from engine.core.arrays import Matrix
from engine.core.simulation import stream
from engine.groups.autocorrelation import autocorrelation_factors
from engine.groups.calibration import Verdict, default_replicates
from engine.groups.common import fit_common
from engine.groups.control import control_limit
from engine.groups.lags import Timeline
from engine.groups.moments import Moments
from engine.groups.subspaces import compare_subspaces
from tests.support.groups import mean_run_length, sampled_moments, sharing_axes, sharing_subspace

SAMPLES, REPLICATES = 1000, 19  # a simulated test's level hardly depends on its replicates
ROWS, RECORDS, TARGET = (10, 25, 50, 200), (500, 5000), 370
# Each factor's autoregressive coefficients, and the share of its variance that is added noise.
PROCESSES = {
    "independent rows": [([0.0], 0.0)] * 3,
    "AR(1): 0.8, 0.5, 0.2": [([0.8], 0.0), ([0.5], 0.0), ([0.2], 0.0)],
    "AR(1): 0.97, 0.9, -0.8": [([0.97], 0.0), ([0.9], 0.0), ([-0.8], 0.0)],
    "AR(2)": [([1.5, -0.6], 0.0), ([1.2, -0.5], 0.0), ([0.3, 0.4], 0.0)],
    "AR(1) with noise": [([0.97], 0.2), ([0.9], 0.3), ([0.6], 0.3)],
}
Process = Sequence[tuple[list[float], float]]


def level(test: Callable[[Moments, int, int], Verdict], truth: np.ndarray, rows: int) -> str:
    """At 5%: by default, and (in brackets) by the chi-square law where that is not the default."""
    samples = sampled_moments(stream(1, rows), truth, rows, SAMPLES)
    simulated = default_replicates(samples[0].freedom, truth.shape[1], 0) > 0
    found = [test(each, simulated * REPLICATES, seed).fields() for seed, each in enumerate(samples)]
    default, law = (
        np.mean([each[name] <= 0.05 for each in found])
        for name in ("p_value", "chi_square_p_value")
    )
    return f"{default:.3f}" + f" ({law:.3f})" * simulated


def common(moments: Moments, replicates: int, seed: int) -> Verdict:
    return fit_common(moments, starts=2, replicates=replicates, seed=seed).test


def schott(moments: Moments, replicates: int, seed: int) -> Verdict:
    return compare_subspaces(moments, 2, replicates, seed).test


def series(rng: np.random.Generator, process: Process, rows: int) -> Matrix:
    found = []
    for coefficients, noise in process:
        signal = lfilter([1], [1, *(-each for each in coefficients)], rng.normal(size=rows + 500))
        found.append(
            signal[500:] / signal.std() + rng.normal(size=rows) * (noise / (1 - noise)) ** 0.5
        )
    return np.transpose(found)


def run_lengths(process: Process, rows: int) -> str:
    """The median and quartiles over records, and (in brackets) with limits for independent rows."""
    rng = stream(2, rows)
    mixing, found = rng.normal(size=(3, 3)), []
    values = series(rng, process, 400_000 + 40 * rows) @ mixing
    for record in np.split(values[400_000:], 40):
        centre, timeline = record.mean(axis=0), Timeline.of(np.arange(float(rows)))
        fit = autocorrelation_factors(record - centre, timeline, [1, 2, 3])
        largest = np.abs(fit.coefficients.T @ (values[:400_000] - centre).T).max(axis=0)
        limits = (control_limit(fit.persistence, TARGET, rows), control_limit(np.zeros(3), TARGET))
        found.append([mean_run_length(limit < largest.reshape(-1, 500).T) for limit in limits])
    low, middle, high = np.quantile(found, [0.25, 0.5, 0.75], axis=0)
    return f"{middle[0]:.0f}, {low[0]:.0f} to {high[0]:.0f} ({middle[1]:.0f})"


if __name__ == "__main__":
    tests = {
        "common components, 3 groups, 4 columns": (common, sharing_axes(stream(0), 3, 4)),
        "Schott, 3 groups, 2 of 5 dimensions": (schott, sharing_subspace(stream(0), 3, 5, 2)),
    }
    print_table(
        ["test", *(f"{rows} rows a group" for rows in ROWS)],
        ([name, *(level(*test, rows) for rows in ROWS)] for name, test in tests.items()),
    )
    print_table(
        ["factors", *(f"{rows:,} rows" for rows in RECORDS)],
        (
            [name, *(run_lengths(each, rows) for rows in RECORDS)]
            for name, each in PROCESSES.items()
        ),
    )
