"""`tankwatch gauge`."""

from typing import Annotated, Any

import typer

from connectors.words import printable
from monitor.cli.options import SiteFile


def register(app: typer.Typer) -> None:
    app.command()(gauge)


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning, show_default=False)


def gauge(
    config: SiteFile,
    asset: Annotated[str | None, _option("NAME", "The tank, where tanks differ.")] = None,
    level: Annotated[str | None, _option("LENGTH", "The innage, such as 8.412m or '12ft 3 1/2in'.")] = None,
    ullage: Annotated[str | None, _option("LENGTH", "In place of --level.")] = None,
    volume: Annotated[str | None, _option("VOLUME", "The observed volume, in place of --level.")] = None,
    water: Annotated[str | None, _option("LENGTH", "The level of free water.")] = None,
    temperature: Annotated[str | None, _option("DEGREES", "The liquid's, such as 23.5C or 84F.")] = None,
    ambient: Annotated[str | None, _option("DEGREES", "The air's temperature, for the shell.")] = None,
    density: Annotated[
        str | None, _option("NUMBER", "The base density, such as '845 kg/m3', '35 API' or '0.85 RD'.")
    ] = None,
    density_temperature: Annotated[
        str | None, _option("DEGREES", "Says that --density was observed, at this temperature.")
    ] = None,
    expansion: Annotated[
        str | None, _option("NUMBER", "Per °C, in place of the config's correction.")
    ] = None,
    sediment_and_water: Annotated[str | None, _option("PERCENT", "Suspended sediment and water.")] = None,
) -> None:
    """Work one dip through to net standard volume and mass, to check a config against a ticket.

    A number without a unit is in the site's `units`.
    """
    from monitor.cli.dip_options import read_dip
    from monitor.config.loader import load_site
    from monitor.reporting.dip import Worksheet

    site = load_site(config)
    written = {
        "level": level,
        "ullage": ullage,
        "volume": volume,
        "water": water,
        "temperature": temperature,
        "ambient": ambient,
        "density": density,
        "density_temperature": density_temperature,
        "expansion": expansion,
        "sediment_and_water": sediment_and_water,
    }
    gauging, dip = read_dip(site, asset, {name: text for name, text in written.items() if text is not None})
    lines = Worksheet(gauging, site.units, dip).lines()
    if site.assets and asset not in site.assets:
        # The name may be mistyped, and the figures then those of another tank.
        lines.insert(0, ("Tank", printable(asset or "any"), "not listed under assets, so as in inventory"))
    labels, values = (max(len(line[column]) for line in lines) for column in (0, 1))
    for label, value, how in lines:
        typer.echo(f"{label:{labels}}  {value:{values}}  {how}".rstrip())
