"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ReadingsFile = Annotated[Path, typer.Argument(metavar="FILE", help="A file of readings.", show_default=False)]
SiteFile = Annotated[Path, typer.Option("--config", "-c", metavar="SITE", help="The site's YAML config.")]
OutFolder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Folder for the results.")]
AssetOption = Annotated[str | None, typer.Option("--asset", metavar="NAME", help="Only this asset's.")]
LimitOption = Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="At most this many.")]
OptionalTime = Annotated[
    str | None, typer.Option(metavar="TIME", help="ISO 8601, by default in the site's zone.")
]
Length = Annotated[str | None, typer.Option("--for", metavar="LENGTH", help="Such as 8h or 3d.")]
