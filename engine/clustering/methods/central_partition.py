"""The partition that is most associated with a set of columns."""

import math
from collections.abc import Collection
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from engine.clustering.central.problem import (
    ITERATIONS,
    LARGEST_PAIRED,
    LARGEST_PROGRAMME,
    Criterion,
    chi_square_problem,
    condorcet_problem,
    default_starts,
    kicks,
    scalar_product_problem,
    scattered_clusters,
    slots,
    start_seconds,
)
from engine.clustering.central.report import CentralReport, Material
from engine.clustering.groupings import grouping, level_codes
from engine.clustering.inputs import (
    CloudMethod,
    Clusters,
    cluster_counts,
    column_notices,
    constant_columns,
    informative,
    require_distinct,
)
from engine.clustering.report import CHART_BYTES, handling_seconds
from engine.core.columns import ColumnParameter, many_columns, usable
from engine.core.dataset import Dataset
from engine.core.encoding import CategoryCoding, level_texts
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example
from engine.core.profile import ColumnProfile, Profile
from engine.core.report import Notice
from engine.core.runner import Runner
from engine.core.weights import weighted_rows

_MOST_CODES = 50  # a column with more distinct numbers is by default taken for a measurement


class CentralPartition(CloudMethod):
    """Finds the partition that agrees best with the columns, over pairs of rows. Condorcet's
    criterion and the scalar product choose the number of clusters, and prove their optimum by
    integer programming where the budget allows."""

    about: ClassVar[About] = About(
        name="central_partition",
        title="Central partition",
        question="Which one partition best sums up several groupings of my rows?",
        sources=["Saporta, sections 3.2, 4.3 and 4.4"],
        example=Example("farms"),
    )

    columns: list[str] = many_columns(
        "Categories (text or whole numbers), or numbers for the scalar product. By default every "
        "such column but constants and identifiers.",
        "category",
        "number",
    )
    criterion: Criterion = "condorcet"
    """`condorcet` joins rows that agree on most columns (P14). `chi_square` maximises the summed
    chi-square with the columns (P15). `scalar_product` is for numbers (P16)."""
    clusters: Clusters | None = None
    """For `chi_square` only: a number, or a list to choose from by Calinski-Harabasz."""
    standardize: bool = False
    """For `scalar_product`: give every column variance 1."""
    starts: int | None = Field(default=None, ge=1, le=100_000)
    """Of the local search. By default 20, falling to 2 for the largest data."""
    budget: int = Field(default=ITERATIONS, ge=0, le=10**9)
    """Iterations for a proof, each a fixed amount of work: the default is a few seconds' worth."""

    @model_validator(mode="after")
    def _clusters_suit_the_criterion(self) -> Self:
        if self.criterion == "chi_square" and self.clusters is None:
            raise ValueError("Criterion chi_square needs 'clusters'; give a number or a list.")
        if self.criterion != "chi_square" and self.clusters is not None:
            raise ValueError(
                f"Criterion {self.criterion} finds the number of clusters itself; leave out "
                "'clusters', or use chi_square."
            )
        return self

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        unsuited = [column.name for column in profile.columns if not self._suits(column)]
        method = super().resolved(profile, [*reserved, *unsuited])
        if not method.columns:
            detail = (
                f"No column suits criterion {self.criterion}. Use scalar_product for measurements "
                "and the others for categories, or name the 'columns'."
            )
            raise InputError("no_suitable_column", detail, parameter="columns")
        for name in method.columns if self._numeric else []:
            usable(profile.column(name), ColumnParameter("columns", ["number"], True, True))
        return method

    def cost(self, profile: Profile) -> Cost:
        columns = [profile.column(name) for name in self.columns]
        counts = [column.distinct + bool(column.missing) for column in columns]
        patterns, features = min(profile.rows, math.prod(counts)), len(columns)
        levels = features if self._numeric else sum(counts)
        if self.criterion == "condorcet":
            features += 1 + sum(bool(column.missing) for column in columns)
        rooms = cluster_counts(self.clusters or slots(patterns, features, levels))
        if self._numeric:
            rooms = [min(rooms[0], 2 * levels + 1)]
        scattered = math.inf
        if self.criterion == "condorcet":
            scattered = scattered_clusters([max(count, 1) for count in counts])
        search = sum(
            (self.starts or default_starts(patterns, features, room))
            * (
                self._start_seconds(patterns, features, min(room, scattered))
                + 5e-8 * levels * room * (1 + kicks(patterns))  # each descent's tables
            )
            for room in rooms
        )
        paired, proved = min(patterns, LARGEST_PAIRED), min(patterns, LARGEST_PROGRAMME)
        if self.clusters:
            side = min(paired, levels)
            bound, held = 1e-10 * side**3, 40 * side**2
        else:
            if self._numeric:  # positive products connect nearly all of a cloud
                paired *= max(counts) <= LARGEST_PAIRED
                proved *= max(counts) <= LARGEST_PROGRAMME
            bound = paired**2 * (5e-8 + 2e-10 * features)
            bound += (3e-5 + 7e-8 * proved) * min(self.budget, proved**4 / 200)
            held = 32 * paired**2 + 1000 * proved**2
        return Cost(
            seconds=search + handling_seconds(profile.rows, 3 * features) + bound,
            memory=CHART_BYTES
            + 64.0 * profile.rows * (features + 2)
            + 32 * levels * rooms[-1]
            + held,
            remedy="Lower 'starts' or 'budget', or choose fewer 'columns'.",
        )

    def check(self, data: Dataset) -> Material:
        if not self._numeric:
            return self._categories(data)
        cloud = self.cloud(data, standardize=self.standardize)
        return Material(
            rows=cloud.rows,
            weights=cloud.weights,
            rows_dropped=cloud.rows_dropped,
            notices=cloud.notices,
            codings=[],
            cloud=cloud,
            unit=cloud.unit(self.standardize),
        )

    def run(self, material: Material, seed: int, runner: Runner) -> CentralReport:
        from engine.clustering.central.search import fixed_partitions, free_partition

        if material.cloud:
            problem = scalar_product_problem(material.cloud.points, material.weights)
        else:
            assert material.codes is not None
            pose = chi_square_problem if self.clusters else condorcet_problem
            problem = pose(material.codes, material.levels, material.weights)
        if self.clusters:
            counts = [count for count in cluster_counts(self.clusters) if count <= len(problem)]
            found = fixed_partitions(problem, counts, self.starts, seed, runner)
        else:
            found = [free_partition(problem, self.starts, self.budget, seed, runner)]
        return CentralReport(
            rows=material.rows,
            weights=material.weights,
            criterion=self.criterion,
            material=material,
            problem=problem,
            candidates=found,
        )

    @property
    def _numeric(self) -> bool:
        return self.criterion == "scalar_product"

    def _start_seconds(self, patterns: int, features: int, clusters: float) -> float:
        seconds = start_seconds(patterns, features, clusters)
        if kicks(patterns):
            return seconds
        if self._numeric:  # a cloud with no clusters takes every pass that is allowed
            return 8 * seconds
        # Lone patterns settle at once, and many large clusters only after many passes.
        slowest = (clusters * patterns / 1e5) ** 0.4 if self.clusters else 4
        return seconds * min(0.5 * patterns / clusters, slowest)

    def _suits(self, column: ColumnProfile) -> bool:
        if column.type != "number" or column.minimum is None or column.maximum is None:
            return not self._numeric
        whole = column.minimum % 1 == column.maximum % 1 == 0
        coded = column.distinct <= min(column.maximum - column.minimum + 1, _MOST_CODES)
        return self._numeric or (whole and coded)

    def _categories(self, data: Dataset) -> Material:
        """Every row with a cell to compare is used."""
        data = data.observed(self.columns)
        data, weights = weighted_rows(data, [], self.weights, self.weight_kind, keep_others=True)
        codings = []
        for name in self.columns:
            levels = level_texts(grouping(data, name, "columns").levels, data.table[name].type)
            codings.append(CategoryCoding(name=name, levels=levels))
        constant = [coding.name for coding in codings if len(coding.levels) < 2]
        if len(constant) == len(codings):
            raise constant_columns(constant)
        # A constant would vote for joining every pair.
        codings = [coding for coding in codings if len(coding.levels) > 1]
        codes = level_codes(data, codings)
        if self.clusters:
            require_distinct(codes.T.astype(np.float64), cluster_counts(self.clusters)[0])
        observed = sum(line < len(each.levels) for line, each in zip(codes, codings, strict=True))
        selves = weights if self.weight_kind == "frequency" else weights**2
        return Material(
            rows=data.rows,
            weights=weights,
            rows_dropped=data.rows_dropped,
            notices=self._notices(constant, data.profile),
            codings=codings,
            codes=codes,
            self_pairs=float((selves * observed).sum()),
        )

    def _notices(self, constant: list[str], profile: Profile) -> list[Notice]:
        read = set(self.reads(profile))
        unread = [each for each in profile.columns if each.role == "data" and each.name not in read]
        telling = set(informative([*self.columns, *(each.name for each in unread)], profile))
        left = [each for each in unread if each.name in telling]
        if any(map(self._suits, left)):  # the columns were chosen by name
            return column_notices(self.columns, constant, profile, profile.names)
        flat = [each.name for each in unread if each.distinct == 1]
        measured = [each.name for each in left]
        notices = column_notices(self.columns, constant + flat, profile, {*read, *flat, *measured})
        detail = f"Left out as measurements, for which there is scalar_product: {quoted(measured)}."
        return notices + [Notice(code="not_categorical", detail=detail)] * bool(measured)
