"""The `fields` section: what is known about a field."""

from typing import Literal, Self

from pydantic import model_validator

from connectors.settings import Settings


class FieldSettings(Settings):
    """What is known about one field."""

    type: Literal["number", "category"] | None = None
    """Left out, a field is a category when most of its warm-up values are not numbers."""
    range: tuple[float, float] | None = None
    """Lowest and highest possible value. Outside it, the gauge is at fault."""

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("write range as [lowest, highest]")
        if self.range and self.type == "category":
            raise ValueError("a category has no range; remove one of the two")
        return self
