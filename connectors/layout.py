"""The `readings` section: how a table from the plant is laid out."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from connectors.presets import PRESETS, Preset
from connectors.settings import Duration, Name, Settings

Format = Literal["csv", "xlsx", "parquet", "json", "line_protocol"]
# These have no header: each message names its own columns.
MESSAGE_FORMATS = ("json", "line_protocol")
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
# One name, or a list of them.
Names = Annotated[
    list[Name],
    BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value],
        json_schema_input_type=list[str | float | bool] | str | float | bool,
    ),
]


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("unknown encoding; use a name such as utf-8, cp1252, gbk or utf-16") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]
_RowNumber = Annotated[int, Field(ge=1, le=200)]


class ReadingsSettings(Settings):
    """How the readings are laid out."""

    preset: Preset | None = None
    """Defaults for a common kind of export. Keys written beside it win."""
    time: Name | None = None
    """Column that holds the time. Only `scan` can do without. A column with no header is called `unnamed`.
    `title_time` takes it from the titles of a report's sections."""
    date: Name | None = None
    """Column that holds the date, where `time` holds only the time of day."""
    asset: Name | None = None
    """Column that names the asset. Left out, the whole table is one asset, unless `tags` names it.
    `title_tank` takes it from titles such as `Tank: NAME`."""
    totals: Names = Field([])
    """Names in the `asset` column whose rows sum up others, and are set aside."""
    every: Duration = timedelta(hours=2)
    """Expected spacing of an asset's readings."""
    window: Duration = timedelta(days=7)
    """How far before an asset's latest reading a late or corrected one is still judged."""
    timezone: str = "UTC"
    """Zone of times that carry none, and of the times that people are shown."""
    date_order: DateOrder | None = None
    """Order of day, month and year in dates such as 04/03/2025."""
    time_format: Name | None = None
    """For times that are not recognised: a `strptime` pattern, or `s`, `ms`, `us` or `ns` since 1970."""

    tag: Name | None = None
    """Long layout: column that holds the tag."""
    value: Names = Field([])
    """Long layout: column that holds the value. Of several, the first that is filled. `*` is any text."""
    tags: Name | dict[Name, Name] | None = None
    """Pattern of the tags, such as `Farm.{asset}.{field}`, or patterns that each lead to `ASSET/FIELD` or
    `FIELD`. `*` matches any text. Without `tag`, the names of the columns are the tags."""
    quality: Name | None = None
    """Column that holds the quality code of the row's values."""
    good: Names = Field([])
    """Quality codes that are good; `*` matches any text. Any other code makes the value missing."""
    wait: Duration = timedelta(minutes=1)
    """How long a time slot stays open for tags that arrive late. A slot takes values stamped this long after
    its time, up to half of `every`, and closes as long again after that."""
    carry: Duration | None = None
    """For tags stored on change: how long a value holds when no newer one comes. A bad value ends it. A late
    reading gets no carried values."""

    format: Format | None = None
    """Left out, a file's name decides, and a message is JSON."""
    encoding: Encoding = "utf-8"
    """Encoding of text, such as `cp1252`, `gbk` or `utf-16`. Tickets in UTF-8, UTF-16 or Windows-1252 need
    none."""
    separator: str | None = Field(None, min_length=1, max_length=1)
    """Between the cells of a CSV file. Left out: comma, semicolon, tab or bar, as in the header."""
    decimal: DecimalMark | None = None
    """Decimal mark. Needed only where a file's first rows leave it open, as 1,234 does."""
    header_row: _RowNumber | Annotated[list[_RowNumber], Field(min_length=2, max_length=2)] | None = None
    """Row that names the columns, or two whose names are joined. Left out, it is looked for below titles."""
    sheet: Name | None = None
    """Sheet of a workbook. Left out, the first that has the columns named here."""
    records: Name | None = None
    """Path to the list of rows inside a JSON document, such as `data.values`."""

    _ticket_columns: Mapping[str, str] = PrivateAttr({})
    _field_columns: Mapping[str, int] = PrivateAttr({})

    @property
    def field_columns(self) -> Mapping[str, int]:
        """The number of the field that each name gives; empty where no site has said."""
        return self._field_columns

    def of_fields(self, columns: Mapping[str, int]) -> Self:
        layout = self.model_copy()
        layout._field_columns = columns
        return layout

    @property
    def ticket_columns(self) -> Mapping[str, str]:
        """By the keys of `movements`; empty where the rows are readings."""
        return self._ticket_columns

    def of_tickets(self, columns: Mapping[str, str]) -> Self:
        layout = self.model_copy()
        layout._ticket_columns = columns
        return layout

    @property
    def tagged(self) -> bool:
        """Whether readings are put together from single values."""
        return bool(self.tag or self.tags or self.carry)

    @property
    def tolerance(self) -> timedelta:
        """How far past its own time a slot still takes values."""
        return min(self.wait, self.every // 2)

    def key_columns(self) -> dict[str, str]:
        """The columns that say what a row is about, by the key that names them."""
        keys = ("time", "date", "asset", "tag", "quality")
        return {key: name for key in keys if (name := getattr(self, key))}

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, keys: Any) -> Any:
        if isinstance(keys, dict):
            return PRESETS.get(str(keys.get("preset")), {}) | keys
        return keys

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            # The zone database has a few entries in lower case, which differ from machine to machine.
            if name[:1].isupper() and name != "Factory":
                return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            pass
        raise ValueError(
            "unknown time zone; write its IANA name, such as Europe/Berlin, Asia/Shanghai or UTC"
        )

    @field_validator("header_row", mode="wrap")
    @classmethod
    def _one_row_or_two(cls, rows: object, validated: ValidatorFunctionWrapHandler) -> object:
        try:
            return validated(rows)
        except ValidationError:
            raise ValueError("write a row's number from 1 to 200, or two of them, as in [1, 2]") from None

    @field_validator("separator")
    @classmethod
    def _plain_separator(cls, separator: str | None) -> str | None:
        if separator and (not separator.isascii() or separator.isalnum() or separator in '"\r\n\0'):
            raise ValueError('use a punctuation mark such as ";", or "\\t" for a tab')
        return separator

    @field_validator("tags")
    @classmethod
    def _patterns_lead_to_fields(cls, tags: str | dict[str, str] | None) -> str | dict[str, str] | None:
        for pattern, target in ({tags: "{field}"} if isinstance(tags, str) else tags or {}).items():
            if pattern.count("*") > 3:
                raise ValueError(f"{pattern} has more than three *; spell more of it out")
            for part in ("{asset}", "{field}"):
                if pattern.count(part) > 1 or (part in target and part not in pattern):
                    raise ValueError(f"{pattern} must hold {part} once")
        return tags

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        for key, needed in (("tag", "value"), ("quality", "good")):
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"{key} needs {needed}; add it")
        return self
