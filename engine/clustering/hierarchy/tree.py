"""A binary tree of merges, and its cuts."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.report import Columns


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes 0 to n - 1 are the leaves, and merge s makes node n + s."""

    children: IntMatrix  # (merges, 2), the lower node first
    losses: Vector  # rising: what each merge adds to the weighted sum of squares within clusters

    @property
    def leaves(self) -> int:
        return len(self.losses) + 1

    def branches(self, count: int) -> IntVector:
        """For each leaf, the node that holds it when the tree is cut in `count`."""
        merges = self.leaves - count
        above = np.arange(self.leaves + merges)
        above[self.children[:merges]] = self.leaves + np.arange(merges)[:, None]
        while not np.array_equal(higher := above[above], above):
            above = higher
        return above[: self.leaves]

    def cut(self, clusters: int) -> IntVector:
        """Each leaf's cluster, from 0."""
        return np.unique(self.branches(clusters), return_inverse=True)[1]

    def sizes(self, of_leaves: IntVector | None = None) -> IntVector:
        """The rows beneath each node, where a leaf has one or as many as given."""
        sizes = [1] * self.leaves if of_leaves is None else of_leaves.tolist()
        for left, right in self.children.tolist():
            sizes.append(sizes[left] + sizes[right])
        return np.array(sizes)

    def merges(self, numbers: IntVector, of_leaves: IntVector | None = None) -> Columns:
        """A line per merge. As in R, -i is the leaf with number i, and s the result of step s."""
        steps = np.arange(1, self.leaves)
        left, right = np.concatenate([-numbers, steps])[self.children].T
        sizes = self.sizes(of_leaves)[self.leaves :]
        return {"step": steps, "left": left, "right": right, "size": sizes}


@dataclass(frozen=True, eq=False)
class Leaves:
    """What stands for the rows: themselves, or subclusters of them."""

    points: Matrix
    weights: Vector
    leaf_of: IntVector  # for each row
    threshold: float = 0  # no subcluster has a larger radius


@dataclass(frozen=True, eq=False, kw_only=True)
class Hierarchy:
    """A tree, and the best of the cuts that were tried."""

    leaves: Leaves
    tree: Tree
    total: float  # the sum of squares
    counts: list[int]
    within: Vector  # for each count
    scores: Vector  # likewise, Calinski and Harabasz's
    chosen: int  # a position in `counts`
    labels: IntVector  # for each leaf
    centres: Matrix

    @property
    def exact(self) -> bool:
        return not self.leaves.threshold


def scan_seconds(points: float, columns: float) -> float:
    """The distances from one point to so many, which is slower once they outgrow the cache."""
    return points * (6e-10 + columns * (8e-11 if points * columns <= 4e6 else 2.4e-10))


def ward_seconds(leaves: float, columns: float) -> float:
    return leaves * scan_seconds(leaves, columns)


def condensing_seconds(rows: float, columns: float) -> float:
    return rows * (3e-7 + 8e-9 * columns)
