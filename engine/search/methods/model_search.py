"""Which terms belong in a regression?"""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from engine.core.arrays import IntVector
from engine.core.columns import many_columns, one_column
from engine.core.dataset import Dataset
from engine.core.encoding import NumberCoding
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.core.weights import weighted_rows
from engine.search.regression.criteria import Criterion, default_criterion, safe_df, safe_size
from engine.search.regression.inputs import SearchInputs
from engine.search.regression.plan import UNLIMITED, Settings, Strategy, search_cost
from engine.search.regression.report import ModelSearchReport
from engine.search.regression.terms import Terms

_MOST_TERMS = 50_000
_WIDEST_EXPONENT = 307


class ModelSearch(Method):
    """Finds the subset of predictors that explains a response best, and proves it where it can."""

    about: ClassVar[About] = About(
        name="model_search",
        title="Model search",
        question="Which of these predictors belong in the regression?",
        sources=[
            "Banks and Olszewski, Combinatorial search in multivariate statistics, section 2",
            "Friedman (1991), Multivariate adaptive regression splines, Ann. Statist. 19",
        ],
        example=Example("uscrime", {"response": "y"}),
    )

    response: str = one_column("The column to explain.", "number")
    predictors: list[str] = many_columns(
        "The candidates. A category is one term, whatever its number of levels.",
        "number",
        "category",
    )
    always_include: list[str] = many_columns(
        "Predictors that are in every model.", "number", "category", default="none"
    )
    weights: str | None = one_column(
        "Each row's precision. Rows of weight zero are left out.", "number", default="none"
    )
    terms: Literal["linear", "quadratic"] = "linear"
    """`quadratic` adds squares and products, each only in models that have its factors."""
    fit: Literal["linear", "additive", "mars"] = "linear"
    """`additive` gives each number a natural spline; `mars` fits hinges and their products."""
    strategy: Strategy = "auto"
    """`auto` runs an exact search where one can finish, else a budgeted `factorial` one."""
    budget: int | None = Field(default=None, ge=1, le=UNLIMITED)
    """The most models to fit. With none, `gray_code` visits all and the others set their own."""
    criterion: Criterion | None = None
    """By default `bic`, or the extended `ebic` if there are many terms for the rows."""
    top: int = Field(default=10, ge=1, le=1000)
    """How many of the best models to list."""
    max_size: int | None = Field(default=None, ge=1)
    """The most terms in a model, with those always included. Setting it lifts the default caps
    on terms and on degrees of freedom, which apply if rows are few."""
    permutations: int = Field(default=0, ge=0, le=1_000_000)
    """Repeats of the search on a shuffled response, for a p-value that accounts for the search."""
    spline_df: int = Field(default=4, ge=2, le=20)
    """The degrees of freedom of each spline of an `additive` fit."""
    mars_degree: int = Field(default=2, ge=1, le=3)
    """The most hinges that `mars` multiplies together."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        method._refuse_conflicts()
        if method.criterion:
            return method
        present = [1 - profile.column(n).missing / profile.rows for n in method.reads(profile)]
        rows = round(profile.rows * math.prod(present))
        criterion = default_criterion(rows, len(method._widths(profile)))
        return method.model_copy(update={"criterion": criterion})

    def cost(self, profile: Profile) -> Cost:
        widths = self._widths(profile)
        settings = self._settings(self._largest(profile.rows, widths))
        seconds, memory = search_cost(settings, profile.rows, widths)
        remedy = "Name fewer 'predictors', or lower 'budget' or 'permutations'."
        if self.strategy == "gray_code" and self.budget is None:
            remedy = (
                f"With no 'budget', 'gray_code' visits all 2^{len(widths)} models: set one, or use "
                "the strategy 'auto' or 'branch_and_bound'."
            )
        return Cost(seconds=seconds, memory=memory, remedy=remedy)

    def check(self, data: Dataset) -> SearchInputs:
        data, _ = weighted_rows(data, self.reads(data.profile), self.weights, "sampling", 3)
        # These are precisions, whose scale matters, and not counts.
        weights = None if self.weights is None else data.vector(self.weights)
        weight_unit = 1.0 if weights is None else math.exp(np.log(weights).mean())
        response = self._response(data, weight_unit)
        names = self._names(data.profile)
        spline_df = self.spline_df if self.fit == "additive" else 1
        terms = Terms.learn(data, names, quadratic=self.terms == "quadratic", spline_df=spline_df)
        forced = np.zeros(len(terms.terms), dtype=np.bool_)
        forced[: len(names)] = np.isin(names, self.always_include)

        widths = np.diff(terms.starts())
        rows = len(data) - int(widths[forced].sum())
        if rows < 3:
            detail = (
                f"'always_include' takes {widths[forced].sum()} coefficients, which {len(data)} "
                "complete rows cannot fit with any to spare. Include fewer, or add rows."
            )
            raise InputError("too_few_rows", detail, parameter="always_include")
        if self.criterion == "cp" and widths[~forced].sum() >= rows - 1:
            detail = (
                f"'cp' needs the full model's variance, but its {widths.sum() + 1} coefficients "
                f"leave nothing of {len(data)} rows. Use the criterion 'ebic'."
            )
            raise InputError("cp_needs_more_rows", detail, parameter="criterion")
        largest = self._largest(rows, widths[~forced])
        by_default = self.max_size is None
        max_df = safe_df(rows, widths[~forced]) if by_default and self.fit != "mars" else None
        return SearchInputs(
            data=data,
            response=response,
            terms=terms,
            forced=forced,
            weights=None if weights is None else weights / weight_unit,
            weight_unit=weight_unit,
            settings=replace(self._settings(largest), max_df=max_df),
            capped=by_default and largest is not None,
        )

    def run(self, inputs: SearchInputs, seed: int, runner: Runner) -> ModelSearchReport:
        from engine.search.regression.selection import select_model

        found = select_model(inputs.regression, inputs.settings, seed, runner)
        return ModelSearchReport(inputs, found)

    def _refuse_conflicts(self) -> None:
        for parameter in ("predictors", "always_include", "weights"):
            if self.response in np.atleast_1d(getattr(self, parameter)).tolist():
                detail = f"'{self.response}' is the response; take it out of '{parameter}'."
                raise InputError(
                    "response_reused", detail, parameter=parameter, column=self.response
                )
        count = len({*self.predictors, *self.always_include})
        if not count:
            detail = "There is nothing to search: name number or category columns in 'predictors'."
            raise InputError("no_predictors", detail, parameter="predictors")
        if self.terms == "quadratic" and count * (count + 3) // 2 > _MOST_TERMS:
            detail = f"{count:,} predictors make over {_MOST_TERMS:,} quadratic terms; name fewer."
            raise InputError("too_many_terms", detail, parameter="predictors")
        if self.max_size is not None and self.max_size < len(self.always_include):
            detail = f"'max_size' counts the {len(self.always_include)} always included; raise it."
            raise InputError("max_size_too_small", detail, parameter="max_size")
        conflicts = {
            "terms": self.terms == "quadratic"
            and self.fit != "linear"
            and f"The fit '{self.fit}' finds its own curves; use it with 'linear' terms.",
            "strategy": (self.fit, self.strategy) == ("mars", "branch_and_bound")
            and "MARS has no bound to branch on; use 'auto', 'gray_code' or 'factorial'.",
            "criterion": (self.fit, self.criterion) == ("mars", "cp")
            and "MARS has no full model to give 'cp' its variance; use 'bic' or 'gcv'.",
        }
        for parameter, conflict in conflicts.items():
            if conflict:
                raise InputError("conflicting_parameters", conflict, parameter=parameter)

    def _names(self, profile: Profile) -> list[str]:
        """The predictors in the dataset's order, so that the order of naming changes nothing."""
        wanted = {*self.predictors, *self.always_include}
        return [name for name in profile.names if name in wanted]

    def _widths(self, profile: Profile) -> IntVector:
        """The number of columns of each candidate term, as far as the profile tells."""
        columns = [profile.column(name) for name in self._names(profile)]
        most = self.spline_df if self.fit == "additive" else 1
        steps = np.array([column.distinct - 1 for column in columns])
        numeric = np.array([column.type == "number" for column in columns])
        main = np.where(numeric, np.minimum(steps, most), steps)
        widths = main[[column.name not in self.always_include for column in columns]]
        if self.terms == "quadratic":
            products = np.outer(main, main)[np.triu_indices(len(main), 1)]
            widths = np.concatenate([widths, main[numeric & (steps > 1)], products])
        return widths[widths > 0]

    def _largest(self, rows: int, widths: IntVector) -> int | None:
        """The most terms that the search may add."""
        if self.max_size is not None:
            return self.max_size - len(self.always_include)
        if self.criterion != "ebic" and widths.sum() < rows - 1:
            return None
        size = safe_size(rows, len(widths))
        return size if size < len(widths) else None

    def _settings(self, max_size: int | None) -> Settings:
        return Settings(
            criterion=self.criterion or "bic",
            strategy=self.strategy,
            budget=self.budget,
            top=self.top,
            max_size=max_size,
            mars_degree=self.mars_degree if self.fit == "mars" else 0,
            permutations=self.permutations,
        )

    def _response(self, data: Dataset, weight_unit: float) -> NumberCoding:
        values = data.vector(self.response)
        if values.min() == values.max():
            detail = f"'{self.response}' is constant, so there is nothing to explain."
            raise InputError("constant_column", detail, parameter="response", column=self.response)
        coding = NumberCoding.learn(self.response, values)
        exponent = 2 * math.log10(coding.scale) + math.log10(weight_unit) + math.log10(len(data))
        if abs(exponent) > _WIDEST_EXPONENT:
            detail = (
                f"The sum of squares of '{self.response}' is near 1e{exponent:.0f}, beyond "
                "floating point. Change its units."
            )
            raise InputError("out_of_range", detail, parameter="response", column=self.response)
        return coding
