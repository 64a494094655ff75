"""A mission's settings: the frontmatter of its file."""

import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from limina.kb.quantities import Amount, Goal, Guard, Seconds, parse_seconds


class EngineName(StrEnum):
    CODEX = "codex"
    CLAUDE_CODE = "claude-code"
    TUNER = "tuner"
    EXTERNAL = "external"


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        populate_by_name=True,
        serialize_by_alias=True,
        allow_inf_nan=False,
        defer_build=True,
    )


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


_ONE_OR_MANY = BeforeValidator(_as_list, json_schema_input_type=str | list[str])


def _inside_repository(path: str) -> str:
    path = path.removeprefix("./")
    if path.startswith("!"):
        raise ValueError("a pattern cannot exclude with `!`. List only the paths that you mean")
    if not path or path.startswith(("/", "~")) or ".." in path.split("/") or "\\" in path:
        raise ValueError(f"`{path}` must be a path inside the repository, with `/` between folders")
    return path


def _host(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*(:\d{1,5})?", text):
        raise ValueError(f"`{text}` is not a host: write `example.org`, `*.example.org` or `localhost:5432`")
    return text.lower()


Script = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
RepositoryPath = Annotated[str, AfterValidator(_inside_repository)]
Paths = Annotated[list[RepositoryPath], _ONE_OR_MANY]
Choice = bool | int | float | str


class Range(Strict):
    """A numeric knob. Two whole numbers make it a whole number."""

    min: int | float
    max: int | float
    step: Annotated[int | float, Field(gt=0)] | None = None
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min >= self.max:
            raise ValueError("`min` must be less than `max`")
        if self.log and (self.min <= 0 or self.step):
            raise ValueError("a `log` range needs a `min` above zero and no `step`")
        return self


Knob = Annotated[
    Annotated[Range, Tag("Range")] | Annotated[list[Choice], Field(min_length=2), Tag("Choices")],
    Discriminator(lambda value: "Choices" if isinstance(value, list) else "Range"),
]
Knobs = dict[RepositoryPath, dict[str, Knob]]


class Holdout(Strict):
    """The commands that confirm a win. One that is left out is the mission's own."""

    run: Script | None = None
    measure: Script | None = None
    attempts: int = Field(20, ge=1, description="How many candidates may be tried on it.")

    @model_validator(mode="after")
    def _has_command(self) -> Self:
        if not (self.run or self.measure):
            raise ValueError("give it a `run` or a `measure` command")
        return self


class Budget(Strict):
    usd: float = Field(default=20, ge=0)
    hours: float = Field(default=6, gt=0, le=100_000)
    experiments: int = Field(default=100, ge=1, le=10_000)
    tokens: int | None = Field(default=None, ge=1, description="Needed for a model that has no price.")

    @field_validator("usd", mode="before", json_schema_input_type=float | str)
    @classmethod
    def _dollars(cls, value: object) -> object:
        return value.removeprefix("$") if isinstance(value, str) else value

    @field_validator("hours", mode="before", json_schema_input_type=float | str)
    @classmethod
    def _hours(cls, value: Any) -> Any:
        if isinstance(value, str) and value[-1:].isalpha():
            seconds: Any = parse_seconds(value)
            return seconds / 3600
        return value


class Price(Strict):
    """The operator's own rate, in dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0, description="Defaults to the input rate.")


class Settings(Strict):
    engine: EngineName | None = None
    model: str | None = None
    setup: Script | None = None
    run: Script | None = None
    outputs: Paths = []
    measure: Script | None = None
    goal: Goal | None = None
    target: Amount | None = None
    min_gain: Amount | None = None
    keep: Annotated[list[Guard], _ONE_OR_MANY] = []
    checks: Annotated[list[Script], _ONE_OR_MANY] = []
    editable: Paths = []
    hidden: Paths = []
    holdout: Holdout | None = None
    deterministic: bool = False
    knobs: Knobs = {}
    secrets: Annotated[list[str], _ONE_OR_MANY] = []
    network: Literal["open"] | list[Annotated[str, AfterValidator(_host)]] = []
    runs_on: str | list[str] = Field(default="ubuntu-24.04", alias="runs-on")
    parallel: int = Field(default=1, ge=1, le=256)
    timeout: Seconds = 600
    budget: Budget = Budget()
    price: Price | None = None

    @field_validator("target", "min_gain", mode="before")
    @classmethod
    def _in_the_goals_unit(cls, value: object, info: ValidationInfo) -> object:
        goal = info.data.get("goal")
        return Amount.parse(value.strip(), goal.metric) if goal and isinstance(value, str) else value

    @field_validator("holdout", mode="before", json_schema_input_type=str | Holdout | None)
    @classmethod
    def _one_command(cls, value: object) -> object:
        return {"measure": value} if isinstance(value, str) else value

    @field_validator("network", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _one_host(cls, value: object) -> object:
        return "open" if value in ("open", ["open"]) else _as_list(value)

    @property
    def editable_paths(self) -> list[str]:
        """The globs that a candidate may change: `editable`, and every file with knobs."""
        return [*self.editable, *self.knobs]

    def target_value(self, baseline: float) -> float | None:
        """The value to reach. A percentage counts from the baseline, in the goal's direction."""
        if self.goal is None or self.target is None:
            return None
        if not self.target.percent:
            return self.target.value
        return baseline + self.target.size(baseline) * (1 if self.goal.maximize else -1)
