"""Building blocks of every settings model."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WithJsonSchema,
)

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION_PART = r"(\d+(?:\.\d+)?) ?(ms|s|min|m|h|d|w) ?"
_LONGEST_DURATION = timedelta(days=36_500)


class Settings(BaseModel):
    """A section of the config. The docstring under each key is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        validate_default=True,
        defer_build=True,
    )


def parse_duration(value: object) -> timedelta:
    """Read a length of time such as 2h or 1h30min."""
    if isinstance(value, timedelta):
        return value
    if not re.fullmatch(f"(?:{_DURATION_PART})+", str(value)):
        raise ValueError("write a length of time with its unit, such as 30s, 5min, 2h or 14d")
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in re.findall(_DURATION_PART, str(value)))
    if not 0.001 <= seconds <= _LONGEST_DURATION.total_seconds():
        raise ValueError("a length of time must lie between 1ms and 100 years")
    return timedelta(seconds=seconds)


def config_folder(info: ValidationInfo) -> Path:
    """The folder of the config file, where relative paths start."""
    return Path((info.context or {}).get("folder", "."))


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return config_folder(info) / path.expanduser()


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    WithJsonSchema({"type": "string", "title": "duration", "pattern": f"^({_DURATION_PART})+$"}),
]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Name = Annotated[str, Field(min_length=1, max_length=256)]
