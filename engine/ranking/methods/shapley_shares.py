"""Each object's share in the level that the best of them has reached."""

from collections.abc import Collection
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from engine.core.arrays import Vector
from engine.core.columns import default_label, one_column
from engine.core.dataset import Categories, Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.ranking.indices.composite import whole_shift
from engine.ranking.periods import find_period, split_periods
from engine.ranking.shares.report import SharesReport


class Inputs(NamedTuple):
    data: Dataset
    values: Vector
    shift: float
    unions: Categories | None
    period: str | None


class ShapleyShares(Method):
    """Divides the highest value among all the objects by the airport game: the Shapley value, and
    Owen's value where the objects form groups that act as one."""

    about: ClassVar[About] = About(
        name="shapley_shares",
        title="Shapley shares",
        question="What is each object's fair share of a cost or a level that the largest one sets?",
        sources=["Młodak, sections 2 and 3"],
        example=Example("wielkopolska_complex_feature", {"group": "subregion"}),
    )

    value: str = one_column("Each object's cost or score.", "number", default="automatic")
    label: str | None = one_column("What names the objects.", default="none")
    group: str | None = one_column("The a priori unions, such as regions.", default="none")
    period: str | None = one_column(
        "Each row's time, if objects recur. An index's own is found.", default="none"
    )
    at_period: str | float | None = None
    """The period to share out; by default the latest. All periods have the same shift."""
    shift: Literal["whole", "minimum"] = "whole"
    """If a value is negative, raise all by the least whole number that suffices, as Młodak does,
    or until the lowest is 0, which does not depend on the unit."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        inherited = any(
            (column.name, column.role) == ("period", "diagnostic") for column in profile.columns
        )
        period = method.period or ("period" if inherited else None)
        if self.at_period is not None and not period:
            detail = "'at_period' needs a 'period' column; name it, or leave out 'at_period'."
            raise InputError("column_required", detail, parameter="period")
        label = method.label or default_label(profile)
        return method.model_copy(update={"label": label, "period": period})

    def cost(self, profile: Profile) -> Cost:
        rows = profile.rows
        seconds = 5e-4 + rows * (5e-8 + 6e-8 * bool(self.group))
        return Cost(seconds=seconds, memory=150.0 * rows, remedy="Send fewer rows.")

    def check(self, data: Dataset) -> Inputs:
        names = [self.value, *filter(None, [self.group, self.period])]
        data, period = data.complete(names, keep_others=True), None
        values = data.vector(self.value)
        lowest = float(values.min())
        shift = whole_shift(lowest) if self.shift == "whole" else max(0.0, -lowest)
        if self.period:
            periods = split_periods(data, self.period)
            period = next(reversed(periods))
            if self.at_period is not None:
                period = find_period(periods, self.at_period, "at_period", self.period)
            positions = np.arange(len(data))[periods[period]]
            data, values = data.take(positions), values[positions]
        if not 0 < float(values.max()) + shift < np.inf:
            detail = (
                f"Column '{self.value}' leaves nothing to share: its highest value must be finite "
                "and above 0 once none is negative. Choose another column, or another unit."
            )
            raise InputError("nothing_to_share", detail, parameter="value", column=self.value)
        unions = data.categories(self.group) if self.group else None
        return Inputs(data, values + shift, shift, unions, None if period is None else str(period))

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> SharesReport:
        from engine.ranking.shares.airport import airport_shares

        shares = airport_shares(inputs.values, inputs.unions.codes if inputs.unions else None)
        return SharesReport(label=self.label, group=self.group, **vars(shares), **inputs._asdict())
