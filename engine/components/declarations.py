"""What the component methods' declarations share."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from engine.clustering.inputs import informative
from engine.components.inputs import (
    MOST_LEVELS,
    Sample,
    may_be_codes,
    read_sample,
    refuse_identifier,
)
from engine.core.columns import default_label, many_columns, one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.maps import drawing_seconds
from engine.core.method import Cost, Method
from engine.core.profile import ColumnProfile, Profile
from engine.core.weights import WeightKind, weights_column

Dimensions = Annotated[
    int,
    Field(ge=1, le=1000, description="How many dimensions get coordinates, if there are so many."),
]
Missing = Annotated[
    Literal["passive", "category", "drop"],
    Field(
        description="A missing answer is `passive`, so that its row is placed by its other "
        "answers; or a `category` of its own; or a reason to `drop` the row."
    ),
]


class MixedMethod(Method):
    """A method on weighted rows of numbers and categories."""

    categorical: list[str] = many_columns(
        "Number columns whose values are codes of categories.", default="none"
    )
    weights: str | None = weights_column()
    weight_kind: WeightKind = "sampling"

    def sample(self, data: Dataset, names: Sequence[str], **options: Any) -> Sample:
        """See `read_sample` for the `options`."""
        options = {"categorical": self.categorical, "read": self.reads(data.profile)} | options
        return read_sample(data, names, self.weights, self.weight_kind, **options)

    def is_category(self, column: ColumnProfile) -> bool:
        return column.type != "number" or column.name in self.categorical


class ComponentMethod(MixedMethod):
    """A method that gives each row scores."""

    dimensions: Dimensions = 5
    label: str | None = one_column("The rows' names; by default any such column.", default="none")

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        taken = {*method.reads(profile), *reserved}
        label = method.label or default_label(profile, taken)
        return method.model_copy(update={"label": label})

    def sample(self, data: Dataset, names: Sequence[str], **options: Any) -> Sample:
        return super().sample(data, names, label=self.label, **options)

    def decomposition_cost(self, profile: Profile, names: Sequence[str]) -> Cost:
        columns = map(profile.column, names)
        levels = [min(each.distinct, MOST_LEVELS) for each in columns if self.is_category(each)]
        return table_cost(profile.rows, len(names) - len(levels), levels, self.dimensions)


class _Columns(Method):
    columns: list[str] = many_columns("By default all but constants and identifiers.")


# The last base's fields come first, and a batch varies the first column parameter.
class ColumnsMethod(ComponentMethod, _Columns):
    """Components of `columns`, with others placed on them."""

    supplementary: list[str] = many_columns(
        "Columns to place on the axes without shaping them.", default="none"
    )

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        # Being categorical is no role, so it must not keep a column out of the default.
        categorical = [profile.column(name, "categorical").name for name in self.categorical]
        plain = self.model_copy(update={"categorical": []})
        method = ComponentMethod.resolved(plain, profile, reserved)
        method = method.model_copy(update={"categorical": categorical})
        refuse_shared(method.columns, method.supplementary, "supplementary")
        if self.columns:
            return method
        suited = [name for name in method.columns if method.suits(profile.column(name))]
        return method.model_copy(update={"columns": method.by_default(suited, profile)})

    def suits(self, column: ColumnProfile) -> bool:
        """Whether `columns` takes it by default."""
        return column.type != "date"

    def by_default(self, suited: list[str], profile: Profile) -> list[str]:
        return informative(suited, profile)

    def cost(self, profile: Profile) -> Cost:
        return self.decomposition_cost(profile, self.columns)

    def sample(self, data: Dataset, names: Sequence[str], **options: Any) -> Sample:
        for name in self.supplementary:
            if self.is_category(data.profile.column(name)):
                refuse_identifier(data, name)
            else:
                data.vector(name)
        named = [*names, *self.supplementary]
        categorical = [name for name in named if self.is_category(data.profile.column(name))]
        return super().sample(
            data, names, categorical=categorical, supplementary=self.supplementary, **options
        )


class NumbersMethod(ColumnsMethod):
    """Only supplementary columns can be categorical."""

    columns: list[str] = many_columns(
        "By default every number column but constants and identifiers.", "number"
    )

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        refuse_shared(method.columns, method.categorical, "categorical")
        return method

    def suits(self, column: ColumnProfile) -> bool:
        return not self.is_category(column)


def table_cost(rows: float, numbers: int, levels: Sequence[int], dimensions: int) -> Cost:
    width = float(numbers + sum(levels))
    side, variables = min(rows, width), numbers + len(levels)
    kept = min(dimensions, side)
    pairs = (3e-11 * numbers**2 + 4e-10 * len(levels) * variables) * (rows > width)
    return Cost(
        seconds=4e-3
        + drawing_seconds(rows)
        + 3e-5 * variables
        + rows * (3e-9 * numbers + 7e-8 * len(levels) + 1e-8 * kept + pairs)
        + side**2 * (4e-11 * width + 7e-11 * side),
        memory=2e7 + 8.0 * (rows * (2 * variables + 5 * kept + 6) + 11 * side * width),
        remedy="Choose fewer columns or 'dimensions', or columns with fewer levels.",
    )


def refuse_shared(first: Sequence[str], second: Sequence[str], parameter: str) -> None:
    if shared := sorted(set(first).intersection(second)):
        detail = f"Column '{shared[0]}' has two roles; take it out of '{parameter}' or the other."
        raise InputError("repeated_column", detail, parameter=parameter, column=shared[0])


def require_columns(names: Sequence[str], parameter: str) -> None:
    if not names:
        detail = f"Name at least one column in '{parameter}'."
        raise InputError("column_required", detail, parameter=parameter)


def require_codes(columns: Sequence[ColumnProfile], declared: Collection[str], remedy: str) -> None:
    for column in columns:
        if column.name not in declared and not may_be_codes(column):
            detail = (
                f"Column '{column.name}' holds fractions, not categories. {remedy}, or name it in "
                "'categorical' if its values are codes."
            )
            raise InputError("wrong_column_type", detail, column=column.name)
