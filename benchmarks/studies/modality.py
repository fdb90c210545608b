"""`python -m benchmarks.studies.modality TEST ...`: how often the tests of modes reject at 5%."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.harness import print_table
from engine.core.arrays import Vector
from engine.core.simulation import stream
from engine.modality.excess_mass import excess_mass_test
from engine.modality.rule import Variant
from engine.modality.sample import tally
from engine.modality.silverman import silverman_tests

Draw = Callable[[Generator, int], Vector]
LEVEL = 0.05


class Case(NamedTuple):
    name: str
    draw: Draw


def normal(rng: Generator, size: int) -> Vector:
    return rng.normal(size=size)


def student(rng: Generator, size: int) -> Vector:
    return rng.standard_t(3, size)


def lognormal(rng: Generator, size: int) -> Vector:
    return rng.lognormal(size=size)


def flat(rng: Generator, size: int) -> Vector:
    return rng.uniform(-2, 2, size)


def mixture(shape: Draw, centres: Sequence[float], shares: Sequence[float] | None = None) -> Draw:
    return lambda rng, size: shape(rng, size) + rng.choice(centres, size, p=shares)


def rounded(draw: Draw, step: float = 1.0) -> Draw:
    return lambda rng, size: (draw(rng, size) / step).round() * step


def with_wild_value(draw: Draw) -> Draw:
    return lambda rng, size: np.append(draw(rng, size - 1), 1e9)


def cases(modes: int) -> Iterator[Case]:
    """Densities with so many modes, 6 apart, and then with one more."""
    centres = [6.0 * mode for mode in range(modes)]
    normals = mixture(normal, centres)
    yield Case("normal", normals)
    yield Case("Student t, 3 df", mixture(student, centres))
    yield Case("lognormal", mixture(lognormal, centres))
    yield Case("normal, rounded to integers", rounded(normals))
    yield Case("normal, one value at 1e9", with_wild_value(normals))
    yield Case("flat", mixture(flat, centres))
    halves = [1 / modes] * (modes - 1) + [0.5 / modes] * 2
    split = mixture(normal, [*centres, centres[-1] + 2.8], halves)
    yield Case("**one normal split in two, 2.8 apart**", split)
    yield Case("**the same, one value at 1e9**", with_wild_value(split))
    few = [0.95 / modes] * modes + [0.05]
    yield Case("**5% of the sample 5 away**", mixture(normal, [*centres, centres[-1] + 5], few))


def harder_cases() -> Iterator[Case]:
    yield Case("Cauchy", lambda rng, size: rng.standard_cauchy(size))
    yield Case("exponential", lambda rng, size: rng.exponential(size=size))
    yield Case("normal, rounded to quarters", rounded(normal, 0.25))
    yield Case("Poisson, mean 4", lambda rng, size: rng.poisson(4, size).astype(np.float64))
    yield Case("a die with ten faces", lambda rng, size: rng.integers(10, size=size) * 1.0)
    yield Case("beta(1.5, 1.5)", lambda rng, size: rng.beta(1.5, 1.5, size))
    yield Case("flat, with soft edges", lambda rng, size: flat(rng, size) + normal(rng, size) / 5)
    yield Case("**two normals 4 apart, rounded**", rounded(mixture(normal, [0, 4])))


def silverman(variant: Variant, values: Vector, modes: int, replicates: int, seed: int) -> float:
    (test,) = silverman_tests(
        tally(values), [modes], variant=variant, replicates=replicates, seed=seed
    )
    return test.p_value


def excess_mass(values: Vector, modes: int, replicates: int, seed: int) -> float:
    return excess_mass_test(tally(values), modes, replicates=replicates, seed=seed).p_value


TESTS: dict[str, Callable[[Vector, int, int, int], float]] = {
    "robust": partial(silverman, "robust"),
    "silverman": partial(silverman, "silverman"),
    "hall_york": partial(silverman, "hall_york"),
    "excess_mass": excess_mass,
}


def rejected(test: str, case: Case, options: argparse.Namespace) -> str:
    draws = (case.draw(stream(options.seed, each), options.size) for each in range(options.samples))
    p_values = [
        TESTS[test](values, options.modes, options.replicates, seed)
        for seed, values in enumerate(draws)
    ]
    return f"{np.mean(np.array(p_values) <= LEVEL):.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="+", choices=TESTS)
    parser.add_argument("--harder", action="store_true", help="other densities, for one mode")
    defaults = {"modes": 1, "size": 1000, "samples": 5000, "replicates": 199, "seed": 2027}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    print_table(
        ["sample", *options.tests],
        (
            [case.name, *(rejected(test, case, options) for test in options.tests)]
            for case in (harder_cases() if options.harder else cases(options.modes))
        ),
    )
