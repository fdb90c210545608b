"""Tables with planted cluster structures, and tables without."""

import numpy as np
from scipy.special import ndtr, ndtri

# Each turns standard normal values into a column with one mode.
SHAPES = {
    "normal": lambda z: z,
    "uniform": ndtr,
    "exponential": lambda z: -np.log(ndtr(z)),
    "lognormal": np.exp,
    "cauchy": lambda z: np.tan(np.pi * (ndtr(z) - 0.5)),
    "rounded": np.round,
    "five levels": lambda z: np.digitize(z, ndtri([0.1, 0.35, 0.65, 0.9])).astype(float),
    "log counts": lambda z: np.log1p(np.floor(-3 * np.log(ndtr(z)))),
}


def unimodal(rng, shape, rows, columns, correlation=0.0):
    """An array with a line per column."""
    common, own = rng.standard_normal(rows), rng.standard_normal((columns, rows))
    return SHAPES[shape](np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own)


def planted(rng, rows, sizes=(4, 3), noise=4, distance=5.0, share=0.4):
    """Shuffled columns by name (a0, a1, ..., b0, ..., noise0, ...), and each true partition."""
    columns, partitions = {}, {}
    for letter, size in zip("abcdefghij", sizes, strict=False):
        partitions[letter] = rng.random(rows) < share
        for j in range(size):
            values = distance * partitions[letter] + rng.standard_normal(rows)
            columns[f"{letter}{j}"] = values * (-1) ** j
    shapes = ["normal", "uniform", "lognormal", "cauchy"]
    for j in range(noise):
        columns[f"noise{j}"] = unimodal(rng, shapes[j % 4], rows, 1)[0]
    return {str(name): columns[name] for name in rng.permutation(list(columns))}, partitions
