"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ReadingsFile = Annotated[Path, typer.Argument(metavar="FILE", help="A file of readings.", show_default=False)]
SiteFile = Annotated[Path, typer.Option("--config", "-c", metavar="SITE", help="The site's YAML config.")]
OutFolder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Folder for the results.")]
