"""A model search's findings, for its user."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from engine.core import charts
from engine.core.arrays import BoolVector, IntVector, Vector
from engine.core.errors import quoted
from engine.core.report import (
    Columns,
    Notice,
    Report,
    RowCounts,
    chart,
    counted,
    format_p_value,
    notices_of,
    table,
)
from engine.core.simulation import monte_carlo_error, simulated_p_value
from engine.search.regression import figures
from engine.search.regression.criteria import TITLES, Criterion
from engine.search.regression.findings import Effects, Ranking, Selection
from engine.search.regression.inputs import SearchInputs
from engine.search.regression.model import RegressionModel
from engine.search.regression.plan import Route

_MOST_POINTS = 2000
_TIED_GAIN = 1e-9  # for each row


class ModelSearchSummary(RowCounts):
    best_terms: list[str]
    """The best model's terms, with those always included."""
    size: int
    """The number of those terms."""
    criterion: Criterion
    """The criterion that ranked the models."""
    criterion_value: float
    """The best model's value of it."""
    rss: float
    """The best model's residual sum of squares."""
    r_squared: float
    """The share of the response's variance that it explains."""
    exact: bool
    """Whether the best model, and the order of `top_models`, are proved."""
    sizes_exact: bool
    """Whether all of `best_by_size` is proved."""
    inclusion_exact: bool
    """Whether `inclusion` weighs every model, rather than only those near the best."""
    search: Route
    """The search that was run."""
    models_evaluated: int
    """The models whose fit was computed."""
    candidate_terms: int
    """The terms that the search chose from."""
    max_size: int
    """The most terms that a model was allowed."""
    p_value: float | None
    """With `permutations`: how often the same search does as well on a shuffled response."""
    monte_carlo_error: float | None


@dataclass(frozen=True, eq=False)
class ModelSearchReport(Report):
    inputs: SearchInputs
    found: Selection

    def summary(self) -> ModelSearchSummary:
        found, settings, p_value = self.found, self.inputs.settings, self._p_value
        best = self._terms(found.top.models[0])
        return ModelSearchSummary(
            rows_used=len(self.inputs.data),
            rows_dropped=self.inputs.data.rows_dropped,
            best_terms=best,
            size=len(best),
            criterion=settings.criterion,
            criterion_value=self._values(found.top)[0],
            rss=self._in_squared_units(found.top.rss)[0],
            r_squared=found.top.r_squared[0],
            exact=found.exact,
            sizes_exact=found.sizes_exact,
            inclusion_exact=found.route == "every_model",
            search=found.route,
            models_evaluated=found.models_evaluated,
            candidate_terms=len(found.searched),
            max_size=int(self.inputs.forced.sum()) + found.max_size,
            p_value=p_value,
            monte_carlo_error=p_value and monte_carlo_error(p_value, settings.permutations),
        )

    def headline(self) -> str:
        found, terms = self.found, self._terms(self.found.top.models[0])
        listed = ", ".join(terms[:8]) + (f" and {len(terms) - 8} more" if terms[8:] else "")
        content = f"has {counted(len(terms), 'term')}: {listed}" if terms else "has no terms"
        remarks = [f"R² {found.top.r_squared[0]:.3f}"] * bool(terms)
        remarks.append("proved" if found.exact else "not proved")
        if self._p_value:
            remarks.append(f"{format_p_value(self._p_value)} allowing for the search")
        return (
            f"The best model {'' if found.exact else 'found '}for {self.inputs.response.name} by "
            f"{TITLES[self.inputs.settings.criterion]} {content} ({'; '.join(remarks)})."
        )

    def warnings(self) -> list[Notice]:
        found, forced = self.found, self.inputs.forced
        idle = ~forced
        idle[found.searched] = False
        details = {
            "not_proved": not found.exact
            and "The search did not cover every model, so a better one may exist. Raise 'budget', "
            "or lower 'max_size' or the number of predictors.",
            "sizes_not_proved": found.exact
            and not found.sizes_exact
            and "The top models are proved, but 'best_by_size' holds only the best found. Set a "
            "large 'budget' or lower 'max_size' to prove it.",
            "terms_left_out": idle.any()
            and f"Left out {quoted(self._terms(idle))}: each is constant, or only repeats an "
            "earlier term or those always included.",
            "collinear_terms": found.collinear
            and "Some terms are exact combinations of others, so different models fit alike.",
            "perfect_fit": found.perfect
            and "The best model fits perfectly, so its criterion reflects only rounding error. "
            "Check that no predictor was computed from the response.",
            "size_capped": self._held_back
            and "So few rows do not safely allow some terms to join the best model. Set "
            "'max_size' to try larger models, which may fit noise.",
        }
        return notices_of(details)

    def model(self) -> RegressionModel:
        return self._model

    @table("best_by_size")
    def best_by_size(self) -> Columns:
        """The model of least residual sum of squares for each number of terms."""
        ranking = self.found.by_size
        ranking = Ranking._make(part[ranking.models.any(axis=1)] for part in ranking)
        exact = np.full(len(ranking.rss), self.found.sizes_exact)
        return {**self._models(ranking), "exact": exact}

    @table("top_models")
    def top_models(self) -> Columns:
        """The best models by the criterion. A degenerate one has a term that adds nothing."""
        return {"rank": np.arange(len(self.found.top.rss)) + 1, **self._models(self.found.top)}

    @table("coefficients")
    def coefficients(self) -> Columns:
        """The best model's coefficients. The data chose this model, so there are no p-values and
        `naive_standard_error` is too small. The 95% bounds hold however the model was chosen."""
        estimates, unit = self.found.estimates, self.inputs.response.scale
        names, change = self._model.in_original_units()
        values = np.where(estimates.aliased, np.nan, change @ self._model.coefficients)
        spread = np.where(estimates.aliased, np.nan, np.hypot.reduce(change @ estimates.spread, 1))
        adaptive = np.nan if self.found.hinges is not None else 1
        return {
            "term": names,
            "estimate": values,
            "naive_standard_error": spread * unit * estimates.deviation * adaptive,
            "simultaneous_lower": values - spread * unit * estimates.simultaneous,
            "simultaneous_upper": values + spread * unit * estimates.simultaneous,
        }

    @table("inclusion")
    def inclusion(self) -> Columns:
        """Each term's share of the models' BIC weights. Unless `exact`, only the leading models
        and the best one's neighbours are weighed, which overstates the certainty."""
        probability = self.inputs.forced.astype(np.float64)
        probability[self.found.searched] = self.found.inclusion
        return {
            "term": self._names,
            "probability": probability,
            "in_best": self.found.top.models[0],
            "exact": np.full(len(probability), self.found.route == "every_model"),
        }

    @table("effects")
    def effects(self) -> Columns | None:
        """The screening experiment's analysis of variance: what including each term does to the
        root of the adjusted R-squared. Its p-values rank the terms; they do not test the data."""
        effects = self.found.effects
        return None if effects is None else self._analysis(effects, effects.partners < 0)

    @table("interactions")
    def interactions(self) -> Columns | None:
        """The same for pairs, where the design separates them. Rival terms are negative."""
        effects = self.found.effects
        if effects is None or not (paired := effects.partners >= 0).any():
            return None
        return self._analysis(effects, paired)

    @chart("criterion_by_size")
    def criterion_chart(self) -> charts.Chart:
        """The criterion of the best model of each size, and of the top models."""
        title = TITLES[self.inputs.settings.criterion]
        by_size, top = (self._models(each) for each in (self.found.by_size, self.found.top))
        return figures.criterion_by_size(title, by_size, top)

    @chart("top_models")
    def top_models_chart(self) -> charts.Chart | None:
        """Which terms the top models share."""
        return figures.model_grid(self._names, self.found.top.models)

    @chart("inclusion")
    def inclusion_chart(self) -> charts.Chart | None:
        """Each term's inclusion probability."""
        title = "Inclusion" + ("" if self.found.route == "every_model" else ", near the best model")
        probability = self.inclusion()["probability"]
        return charts.bar_chart(title, self._names, probability, "probability", most=30)

    @chart("effects")
    def effects_chart(self) -> charts.Chart | None:
        """The largest effects in the screening experiment."""
        if (effects := self.effects()) is None:
            return None
        title, axis = "Effect of including each term", "change in the root of adjusted R²"
        return charts.bar_chart(title, effects["term"], effects["effect"], axis, most=30)

    @chart("residuals")
    def residuals_chart(self) -> charts.Chart:
        """The best model's residuals against its fitted values."""
        data = self.inputs.data
        shown = data.take(np.array(charts.thinned(len(data), _MOST_POINTS)))
        fitted = self._model.predict(shown)["prediction"]
        name = self.inputs.response.name
        return figures.residual_plot(name, shown.rows, fitted, shown.vector(name) - fitted)

    @chart("null_distribution")
    def null_distribution_chart(self) -> charts.Chart | None:
        """What the same search gains on shuffled responses, and on the real one."""
        found, title = self.found, "Gain of the best model over the base"
        return charts.null_chart(found.null_gains, found.gain, title) if self._p_value else None

    @property
    def _held_back(self) -> bool:
        """Whether a default cap kept some term from joining the best model."""
        inputs, best = self.inputs, self.found.top.models[0]
        chosen, widths = best & ~inputs.forced, np.diff(inputs.terms.starts())
        if inputs.capped and chosen.sum() == self.found.max_size:
            return True
        wanted = widths[chosen].sum() + widths[~best].max(initial=0)
        return inputs.settings.max_df is not None and wanted > inputs.settings.max_df

    @cached_property
    def _names(self) -> list[str]:
        return self.inputs.terms.names()

    @cached_property
    def _p_value(self) -> float | None:
        null = self.found.null_gains
        as_large = null >= self.found.gain - _TIED_GAIN * len(self.inputs.data)
        return simulated_p_value(int(as_large.sum()), len(null)) if len(null) else None

    @cached_property
    def _model(self) -> RegressionModel:
        best, response, hinges = self.found.top.models[0], self.inputs.response, self.found.hinges
        coefficients = response.scale * self.found.estimates.coefficients
        coefficients[0] += response.centre
        if hinges is not None:
            position = np.cumsum(np.repeat(best, np.diff(self.inputs.terms.starts()))) - 1
            hinges = [
                [hinge.model_copy(update={"column": int(position[hinge.column])}) for hinge in each]
                for each in hinges
            ]
        terms = self.inputs.terms.only(np.flatnonzero(best).tolist())
        return RegressionModel(terms=terms, hinges=hinges, coefficients=coefficients.tolist())

    def _terms(self, model: BoolVector) -> list[str]:
        return self._named(np.flatnonzero(model))

    def _named(self, terms: IntVector) -> list[str]:
        return [self._names[term] for term in terms.tolist()]

    def _in_squared_units(self, values: Vector) -> Vector:
        return values * (self.inputs.response.scale * self.inputs.weight_unit**0.5) ** 2

    def _values(self, ranking: Ranking) -> Vector:
        match self.inputs.settings.criterion:
            case "gcv":
                return self._in_squared_units(ranking.values)
            case "cp" | "adjusted_r2":
                return ranking.values
        return ranking.values + 2 * len(self.inputs.data) * np.log(self.inputs.response.scale)

    def _models(self, ranking: Ranking) -> Columns:
        return {
            "size": ranking.models.sum(axis=1),
            "terms": pa.array(map(self._terms, ranking.models), pa.list_(pa.string())),
            "df": ranking.df,
            "rss": self._in_squared_units(ranking.rss),
            "r_squared": ranking.r_squared,
            "criterion": self._values(ranking),
            "degenerate": ranking.degenerate,
        }

    def _analysis(self, effects: Effects, wanted: BoolVector) -> Columns:
        rows = np.flatnonzero(wanted)[np.argsort(-effects.effects[wanted], kind="stable")]
        partners = effects.partners[rows]
        return {
            "term": self._named(effects.terms[rows]),
            **({"partner": self._named(partners)} if (partners >= 0).any() else {}),
            "effect": effects.effects[rows],
            "sum_of_squares": effects.sums_of_squares[rows],
            "f": effects.ratios[rows],
            "p_value": effects.p_values[rows],
        }
