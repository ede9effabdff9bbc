"""Print views as text, or as the API's JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from monitor.config.site import Site
    from monitor.operations.views.base import View


class ShowFormat(StrEnum):
    text = "text"
    json = "json"


Style = Annotated[ShowFormat, typer.Option("--format", help="json gives what the API gives.")]


def print_views(
    found: View | Sequence[View], style: ShowFormat, site: Site, lines: Callable[[Any, Site], Iterable[str]]
) -> None:
    from pydantic_core import to_jsonable_python

    text = (
        json.dumps(to_jsonable_python(found), indent=2)
        if style is ShowFormat.json
        else "\n".join(lines(found, site))
    )
    typer.echo(text)
