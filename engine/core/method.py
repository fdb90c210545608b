"""How a method is declared: one pydantic class, whose fields are its parameters."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self, get_type_hints

from pydantic import BaseModel, ConfigDict, Field

from engine.core.columns import choose_columns, column_parameters, names_in
from engine.core.dataset import Dataset
from engine.core.profile import Profile
from engine.core.report import Report, Result, Summary, build_result
from engine.core.runner import INLINE, Runner

_LINK: dict[str, Any] = {"x-dataset": True}


@dataclass(frozen=True, kw_only=True)
class Cost:
    """An estimate for one fast core; for a search, an upper bound."""

    seconds: float
    memory: float  # bytes, at the peak
    remedy: str  # a sentence that says what to lower if this is too much


@dataclass(frozen=True)
class Example:
    dataset: str | None  # one of `engine.examples`
    params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class About:
    name: str
    title: str
    question: str  # what the method answers, in a user's words
    sources: list[str]
    example: Example


def other_dataset(description: str, default: Any = None) -> Any:
    """A field that names other datasets: `str | None`, or `list[str]` with the default `[]`."""
    return Field(default, description=description, json_schema_extra=_LINK)


class Analysis(Protocol):
    """What a job runs: a method, a batch of one, or a prediction.

    All but `run` also serve the API, and so need no more than NumPy and pyarrow.
    """

    def resolved(self, profile: Profile) -> Self:
        """Checked against the dataset's columns, with the defaults that depend on them filled in.

        The other steps are called on what this returns. Resolving again changes nothing.
        """

    def reads(self, profile: Profile) -> list[str]:
        """The columns to load."""

    def links(self) -> list[str]:
        """The ids of other datasets, which `check` finds whole in `Dataset.linked`."""

    def cost(self, profile: Profile) -> Cost: ...

    def check(self, data: Dataset) -> Any:
        """Turn the data into the inputs of `run`, or raise `InputError`."""

    def run(self, inputs: Any, seed: int, runner: Runner) -> Report: ...


class Method(BaseModel):
    """An `Analysis`. The class's docstring describes it; one under a field, that parameter."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    about: ClassVar[About]

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        """`reserved` columns have a role outside the method, and so are never a default."""
        return self.model_copy(update=choose_columns(self, profile, reserved))

    def reads(self, profile: Profile) -> list[str]:
        parameters = column_parameters(type(self))
        return list(dict.fromkeys(name for each in parameters for name in names_in(self, each)))

    def links(self) -> list[str]:
        fields = type(self).model_fields
        values = [getattr(self, name) for name in fields if fields[name].json_schema_extra == _LINK]
        return [
            id for value in values if value for id in ([value] if isinstance(value, str) else value)
        ]

    def needs_dataset(self) -> bool:
        """False where the parameters say everything; the data is then empty if none is given."""
        return True

    @abstractmethod
    def cost(self, profile: Profile) -> Cost: ...

    @abstractmethod
    def check(self, data: Dataset) -> Any: ...

    @abstractmethod
    def run(self, inputs: Any, seed: int, runner: Runner) -> Report:
        """Import the mathematics here, not at the top: the API must start without it."""

    @classmethod
    def report_type(cls) -> type[Report]:
        return get_type_hints(cls.run)["return"]

    @classmethod
    def summary_type(cls) -> type[Summary]:
        return get_type_hints(cls.report_type().summary)["return"]


def analyse(analysis: Analysis, data: Dataset, seed: int = 0, runner: Runner = INLINE) -> Result:
    """All the steps of a job, in this process."""
    analysis = analysis.resolved(data.profile)
    return build_result(analysis.run(analysis.check(data), seed, runner))
