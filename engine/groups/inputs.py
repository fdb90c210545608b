"""From a dataset to rows in groups, and the refusals that name a group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from engine.clustering.inputs import Cloud, CloudMethod
from engine.components.declarations import refuse_shared
from engine.components.inputs import WIDEST, read_groups, refuse_identifier
from engine.core.arrays import Matrix
from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import Cost
from engine.core.profile import Profile
from engine.groups.moments import COLLINEAR, Grouped, correlations_of

MOST_GROUPS = 500
_MOST_UNEVEN = 1e7  # beyond this ratio of deviations, the smallest eigenvalues are round-off

Standardize = Annotated[
    bool, Field(description="First give every column variance 1, so that units do not matter.")
]


@dataclass(frozen=True, eq=False, kw_only=True)
class Groups:
    cloud: Cloud
    grouped: Grouped
    levels: list[Any]  # as typed
    unit: float  # of the points, if they keep the columns' common unit; else 1

    @property
    def columns(self) -> list[str]:
        return self.cloud.units.columns

    @property
    def names(self) -> list[str]:
        return [str(level) for level in self.levels]

    def counted(self) -> dict[str, int]:
        """The fields that every summary starts with."""
        return {
            "rows_used": len(self.cloud.rows),
            "rows_dropped": self.cloud.rows_dropped,
            "groups": len(self.levels),
        }

    def by_column(self) -> dict[str, list[Any]]:
        """The keys of a table with a line for each column of each group."""
        groups = [level for level in self.levels for _ in self.columns]
        return {"group": groups, "label": self.columns * len(self.levels)}

    def require_rows(self, fewest: int, remedy: str = "") -> None:
        sizes = np.bincount(self.grouped.codes, self.grouped.counts).round(6)
        if (small := np.flatnonzero(sizes < fewest)).size:
            detail = (
                f"Each group needs {fewest} complete rows, but there are as few as "
                f"{sizes.min():.3g} in {quoted(self.names[at] for at in small)}. Merge small "
                f"groups or leave them out{remedy}."
            )
            raise InputError("group_too_small", detail, parameter="group")

    def require_full_rank(self, remedy: str = "") -> None:
        """Every group's covariance matrix has to have an inverse."""
        self.require_rows(len(self.columns) + 1, f", or choose fewer 'columns'{remedy}")
        self.require_pooled_rank()
        for name, covariance in zip(self.names, self.grouped.moments.covariances, strict=True):
            require_inverse(covariance, self.columns, f"group '{name}'", f" or the group{remedy}")

    def require_pooled_rank(self) -> None:
        self.require_freedom("")
        require_inverse(self.grouped.moments.pooled, self.columns, "every group", "")

    def require_freedom(self, remedy: str) -> None:
        rows, width = self.grouped.points.shape
        if rows < (needed := width + len(self.levels)):
            detail = (
                f"{width} columns in {len(self.levels)} groups need {needed} complete rows; found "
                f"{rows}. Choose fewer 'columns'{remedy}."
            )
            raise InputError("too_few_rows", detail, parameter="columns")


def require_inverse(covariance: Matrix, columns: Sequence[str], where: str, remedy: str) -> None:
    values, vectors = np.linalg.eigh(correlations_of(covariance))
    if values[0] > COLLINEAR:
        return
    involved = [columns[at] for at in np.flatnonzero(np.abs(vectors[:, 0]) > 1e-4).tolist()]
    fault = "is constant" if len(involved) == 1 else "are linearly dependent"
    detail = (
        f"The covariance matrix is singular in {where}, where {quoted(involved)} {fault}. "
        f"Leave out '{involved[-1]}'{remedy}."
    )
    raise InputError("singular_covariance", detail, parameter="columns", column=involved[-1])


class GroupedMethod(CloudMethod):
    """A method on number columns whose rows come in known groups."""

    group: str = one_column("Each row's group.", "category", "number")

    def groups(self, data: Dataset, *, standardize: bool, fewest_columns: int = 1) -> Groups:
        refuse_shared(self.columns, [self.group], "columns")
        refuse_identifier(data, self.group, MOST_GROUPS)
        if 0 < len(self.columns) < fewest_columns:
            detail = f"At least {fewest_columns} number columns are needed; add to 'columns'."
            raise InputError("too_few_columns", detail, parameter="columns")
        data = data.complete([*self.columns, self.group], 3, keep_others=True)
        cloud = self.cloud(data, standardize=standardize)
        if len(cloud.rows) < len(data):
            data = data.take(np.flatnonzero(np.isin(data.rows, cloud.rows)))
        if data.profile.column(self.group).type == "number":
            data.vector(self.group)
        codes, levels = read_groups(data, self.group)
        if not standardize:
            _require_common_unit(cloud)
        sampling = bool(self.weights) and self.weight_kind == "sampling"
        return Groups(
            cloud=cloud,
            grouped=Grouped(cloud.points, codes, cloud.weights, sampling),
            levels=levels,
            unit=1 if standardize else cloud.units.scale[0],
        )

    def shape(self, profile: Profile) -> tuple[int, int, int]:
        """The numbers of rows, columns and groups."""
        groups = min(profile.column(self.group).distinct, MOST_GROUPS)
        return profile.rows, len(self.columns), groups

    def moments_cost(self, profile: Profile, seconds: float, cells: float, lower: str) -> Cost:
        """That of the groups' covariance matrices, and of so much more work and memory."""
        rows, width, groups = self.shape(profile)
        return Cost(
            seconds=1e-3
            + 2e-5 * width
            + rows * (7e-8 + width * (2e-8 + 6e-11 * width))
            + groups * (1e-4 + 1.2e-10 * width**3)
            + seconds,
            memory=2e7 + 8.0 * (rows * (4 * width + 8) + 10 * groups * width**2 + cells),
            remedy=f"Choose fewer {lower}.",
        )


def _require_common_unit(cloud: Cloud) -> None:
    if not 1 / WIDEST < (unit := cloud.units.scale[0]) < WIDEST:
        detail = f"Values of size {unit:.3g} have no variance in range; rescale or 'standardize'."
        raise InputError("out_of_range", detail, parameter="standardize")
    squares = np.einsum("ij,ij->j", cloud.points, cloud.points)
    for at in np.flatnonzero(squares < squares.max() / _MOST_UNEVEN**2):
        if cloud.points[:, at].any():
            name, widest = cloud.units.columns[at], cloud.units.columns[squares.argmax()]
            detail = f"Column '{name}' is lost beside '{widest}' in these units; set 'standardize'."
            raise InputError("uneven_scales", detail, parameter="standardize", column=name)
