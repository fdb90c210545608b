"""Contiguity analysis: the directions in which a graph's neighbours are most alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from engine.components.coded import CodedTable
from engine.components.decomposition import whitening
from engine.components.differences import difference_products
from engine.components.effort import neighbours_seconds, threshold_seconds
from engine.components.graphs import Edges, nothing_joined
from engine.components.variables import Components, Variables
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.charts import thinned
from engine.core.runner import INLINE, Runner, spans

_PAIRS, _BLOCK_SECONDS, _PROBES = 200_000, 0.2, 32
_TIED, _MOST_TIES = 1e-9, 50  # a relative difference of distances; rows beyond the last place

Sums = tuple[Matrix, float]  # of weighted products of differences, and of the weights
Graph = Callable[[Matrix, Vector], Matrix]  # from centred rows and masses to local covariances


@dataclass(frozen=True, eq=False)
class Contiguity:
    components: Components  # of variance 1; an eigenvalue is 1 less the ratio
    ratios: Vector  # of local to total variance, rising


def contiguity_components(
    variables: Variables, masses: Vector, graph: Graph, dimensions: int | None = None
) -> Contiguity:
    """The combinations u that in turn minimise u'Cu / u'Vu, local over total variance."""
    table = CodedTable.learn(variables, masses)
    root = table.root(masses)
    whitener = whitening(root, table.null)
    ratios, vectors = np.linalg.eigh(graph(np.ascontiguousarray(table.times(whitener)), masses))
    ratios = np.maximum(ratios, 0)
    total = float(np.maximum(1 - ratios, 0).sum())
    coefficients = whitener @ vectors[:, :dimensions]
    fit = table.components(root, coefficients, 1 - ratios, total, np.ones(table.width))
    return Contiguity(fit, ratios)


def of_edges(edges: Edges, rows: Matrix, masses: Vector) -> Matrix:
    """Half the mean product of the differences along edges, each weighed by its ends' masses."""
    return _local([_sums(rows, masses, edges)])


def of_groups(groups: IntVector, rows: Matrix, masses: Vector) -> Matrix:
    """Cliques whose edges are divided by the group's mass, which gives the within covariance."""
    sums = np.array([np.bincount(groups, masses * column) for column in rows.T])
    residuals = rows - (sums / np.bincount(groups, masses)).T[groups]
    return residuals.T * masses @ residuals


def of_neighbours(
    places: Matrix,
    copies: Vector,
    count: int,
    rows: Matrix,
    masses: Vector,
    runner: Runner = INLINE,
) -> Matrix:
    """Each row is joined to its `count` nearest, so that mutual neighbours are joined twice.

    A row stands for so many `copies`, which are each other's nearest. Rows that tie for the last
    places share them, or the order of the rows and round-off would choose.
    """

    def nearest(tree: KDTree, own: IntVector, reach: int) -> Iterable[Edges]:
        distances, found = tree.query(places[own], min(reach, len(places)))
        others = copies[found] - (found == own[:, None])
        last = distances[np.arange(len(own)), (others.cumsum(axis=1) >= count).argmax(axis=1), None]
        nearer, within = distances < last * (1 - _TIED), distances <= last * (1 + _TIED)
        if reach < widest and (unfinished := within[:, -1].copy()).any():
            yield from nearest(tree, own[unfinished], widest)
            others[unfinished] = 0
        sure, tied = others * nearer, others * (within & ~nearer)
        share = (count - sure.sum(axis=1)) / np.maximum(tied.sum(axis=1), 1)
        taken = sure + tied * share[:, None]
        joined = taken > 0
        second = found[joined]
        yield Edges(np.repeat(own, joined.sum(axis=1)), second, taken[joined] / copies[second])

    def join(tree: KDTree, own: IntVector) -> Iterable[Edges]:
        for part in np.array_split(own, 1 + len(own) * widest // _PAIRS):
            yield from nearest(tree, part, count + 2)

    widest = count + _MOST_TIES
    seconds = neighbours_seconds(len(places), places.shape[1], rows.shape[1], count)
    return _searched(KDTree(places), join, seconds, rows, masses, runner)


def of_threshold(
    places: Matrix,
    copies: Vector,
    distance: float,
    rows: Matrix,
    masses: Vector,
    runner: Runner = INLINE,
) -> Matrix:
    def join(tree: KDTree, own: IntVector) -> Iterable[Edges]:
        yield Edges(own, own, (1 - 1 / copies[own]) / 2)
        pairs = tree.query_ball_point(places[own], distance, return_length=True).sum()
        for part in np.array_split(own, min(1 + pairs // _PAIRS, len(own))):
            found = KDTree(places[part]).sparse_distance_matrix(
                tree, distance, output_type="ndarray"
            )
            first, second = part[found["i"]], found["j"]
            yield Edges(first[first < second], second[first < second])

    tree, probes = KDTree(places), places[thinned(len(places), _PROBES)]
    degree = tree.query_ball_point(probes, distance, return_length=True).mean()
    seconds = threshold_seconds(len(places), places.shape[1], rows.shape[1], degree)
    return _searched(tree, join, seconds, rows, masses, runner)


def _searched(
    tree: KDTree,
    join: Callable[[KDTree, IntVector], Iterable[Edges]],
    seconds: float,  # of a row
    rows: Matrix,
    masses: Vector,
    runner: Runner,
) -> Matrix:
    """The edges of a block of rows are summed as they are found, and never all held."""

    def block_sums(block: range) -> Sums:
        own = tree.indices[block.start : block.stop]  # near one another, which suits the cache
        return _total(map(partial(_sums, rows, masses), join(tree, own)))

    blocks = spans(tree.n, max(int(_BLOCK_SECONDS / seconds), 1))
    return _local(runner.map(block_sums, blocks, seconds=[len(each) * seconds for each in blocks]))


def _sums(rows: Matrix, masses: Vector, edges: Edges) -> Sums:
    weights = masses[edges.first] * masses[edges.second] * edges.strengths
    return difference_products(rows, edges.first, edges.second, weights), float(weights.sum())


def _total(parts: Iterable[Sums]) -> Sums:
    products, weights = zip(*parts, strict=True)
    return np.sum(products, axis=0), sum(weights)


def _local(parts: Iterable[Sums]) -> Matrix:
    products, weight = _total(parts)
    if not weight:
        raise nothing_joined()
    return products / (2 * weight)
