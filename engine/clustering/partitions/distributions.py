"""Distributions as parameters. They are checked here, without SciPy, against a fixed list."""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from engine.core.errors import quoted, suggestion

_LARGEST = 1e150  # of a location or a scale, whose squares must be finite
_WIDEST_MIXTURE = 1e9  # beside the narrowest component: any wider and its cuts lose their digits


class Shape(NamedTuple):
    lowest: float
    highest: float
    variance_above: float = -math.inf


_POSITIVE, _TAIL = Shape(0.1, 1e5), Shape(0.5, 1e5, variance_above=2)
# Continuous distributions of scipy.stats, with the shapes for which its quantiles are reliable.
SHAPES: dict[str, dict[str, Shape]] = {
    "beta": {"a": _POSITIVE, "b": _POSITIVE},
    "cauchy": {},
    "chi": {"df": _POSITIVE},
    "chi2": {"df": _POSITIVE},
    "expon": {},
    "gamma": {"a": _POSITIVE},
    "gennorm": {"beta": Shape(0.2, 20)},
    "gumbel_l": {},
    "gumbel_r": {},
    "halfnorm": {},
    "invgamma": {"a": _TAIL},
    "laplace": {},
    "logistic": {},
    "lognorm": {"s": Shape(1e-4, 4)},
    "lomax": {"c": _TAIL},
    "maxwell": {},
    "norm": {},
    "pareto": {"b": _TAIL},
    "rayleigh": {},
    "t": {"df": _TAIL},
    "triang": {"c": Shape(0, 1)},
    "uniform": {},
    "weibull_min": {"c": Shape(0.2, 1e3)},
}


def _listed(name: str, params: Collection[str] = ()) -> str:
    if name not in SHAPES:
        raise ValueError(f"'{name}' is not a listed distribution. {suggestion(name, SHAPES)}")
    if absent := [shape for shape in SHAPES[name] if shape not in params]:
        raise ValueError(f"'{name}' needs {quoted(absent)}: give a 'name' and its 'params'")
    return name


class _Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class NamedDistribution(_Strict):
    """A distribution of scipy.stats. Its name alone will do where it needs no `params`."""

    name: str = Field(json_schema_extra={"enum": [*SHAPES]})
    params: dict[str, float] = Field(default_factory=dict)
    """`loc`, `scale` and the shape parameters, by SciPy's names."""
    weight: float = Field(default=1, ge=1e-12, le=1e12)
    """In a mixture; the weights need not sum to 1."""

    @model_validator(mode="after")
    def _known(self) -> Self:
        shapes = SHAPES[_listed(self.name, self.params)]
        bounds = {
            "loc": Shape(-_LARGEST, _LARGEST),
            "scale": Shape(1 / _LARGEST, _LARGEST),
            **shapes,
        }
        if unknown := [name for name in self.params if name not in bounds]:
            raise ValueError(f"'{self.name}' takes {quoted(bounds)}, not {quoted(unknown)}")
        for name, value in self.params.items():
            lowest, highest, _ = bounds[name]
            if not lowest <= value <= highest:
                raise ValueError(f"'{name}' must be from {lowest:g} to {highest:g}, not {value:g}")
        return self

    @property
    def location(self) -> float:
        return self.params.get("loc", 0)

    @property
    def scale(self) -> float:
        return self.params.get("scale", 1)

    @property
    def has_variance(self) -> bool:
        shapes = SHAPES[self.name].items()
        finite = all(self.params[name] > shape.variance_above for name, shape in shapes)
        return finite and self.name != "cauchy"


class MultivariateNormal(_Strict):
    name: Literal["multivariate_normal"] = "multivariate_normal"
    mean: list[Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]] = Field(
        min_length=1, max_length=50
    )
    covariance: list[list[float]] = Field(max_length=50)

    @model_validator(mode="after")
    def _is_a_covariance(self) -> Self:
        size = len(self.mean)
        if [len(row) for row in self.covariance] != [size] * size:
            raise ValueError(f"'covariance' must have {size} rows of {size} numbers, like 'mean'")
        matrix = np.array(self.covariance)
        matrix /= np.abs(matrix).max() or 1
        values = np.linalg.eigvalsh(matrix)
        if np.abs(matrix - matrix.T).max() > 1e-9 or values[0] < -1e-9 or values[-1] <= 0:
            raise ValueError("'covariance' must be symmetric, positive semidefinite and not zero")
        return self


def _form(value: Any) -> str:
    if isinstance(value, str | list):
        return "name" if isinstance(value, str) else "mixture"
    normal = isinstance(value, dict) and (
        "covariance" in value or value.get("name") == "multivariate_normal"
    )
    return "normal" if normal or isinstance(value, MultivariateNormal) else "single"


_Name = Annotated[str, AfterValidator(lambda name: _listed(name)), Tag("name")]
_Single = Annotated[NamedDistribution, Tag("single")]
_Mixture = Annotated[list[NamedDistribution], Field(min_length=1, max_length=20), Tag("mixture")]
_Normal = Annotated[MultivariateNormal, Tag("normal")]
Univariate = Annotated[_Name | _Single | _Mixture, Discriminator(_form)]
Distribution = Annotated[_Name | _Single | _Mixture | _Normal, Discriminator(_form)]


def components(distribution: Univariate) -> list[NamedDistribution]:
    if isinstance(distribution, str):
        return [NamedDistribution(name=distribution)]
    return distribution if isinstance(distribution, list) else [distribution]


def common_frame(parts: list[NamedDistribution]) -> tuple[float, float]:
    """A location and a scale to measure them all from."""
    narrowest = min(parts, key=lambda part: part.scale)
    reach = max(max(part.scale, abs(part.location - narrowest.location)) for part in parts)
    if reach > _WIDEST_MIXTURE * narrowest.scale:
        raise ValueError(
            f"Locations and scales may differ by at most {_WIDEST_MIXTURE:g} times the least scale"
        )
    return narrowest.location, narrowest.scale
