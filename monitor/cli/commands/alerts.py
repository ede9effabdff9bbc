"""`tankwatch alerts`."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.words import printable
from monitor.cli.options import AssetOption, SiteFile

if TYPE_CHECKING:
    from monitor.alerts.incident import Incident
    from monitor.config.site import Site


class AlertsFormat(StrEnum):
    text = "text"
    csv = "csv"


def register(app: typer.Typer) -> None:
    app.command()(alerts)


def alerts(
    config: SiteFile,
    style: Annotated[
        AlertsFormat, typer.Option("--format", help="csv gives the columns of alerts.csv.")
    ] = AlertsFormat.text,
    only_open: Annotated[bool, typer.Option("--open", help="Leave out those that have cleared.")] = False,
    asset: AssetOption = None,
) -> None:
    """List the stored alerts, open and cleared, oldest first."""
    from monitor.config.loader import load_site
    from monitor.operations.assets import stored_asset
    from monitor.reporting.results.alerts_table import alerts_csv
    from monitor.store.store import NoStore, open_store

    site = load_site(config)
    try:
        with open_store(site, create=False) as store:
            incidents = store.incidents(asset, only_open=only_open)
            # A source's silence is listed under the source's name.
            if asset is not None and not incidents and asset not in (s.name for s in store.site.sources):
                stored_asset(store, asset)
    except NoStore as reason:
        typer.echo(f"note: {reason}", err=True)
        incidents = []
    if style is AlertsFormat.csv:
        typer.echo(alerts_csv(incidents).encode(), nl=False)
    else:
        typer.echo("\n\n".join(_paragraph(item, site) for item in incidents) or "No alerts.")


def _paragraph(incident: Incident, site: Site) -> str:
    from monitor.alerts.wording import how_much
    from monitor.clock import iso

    state = "OPEN" if incident.cleared is None else f"cleared {iso(incident.cleared)}"
    lost = f"  {how_much(incident.lost_m3, incident.lost_t, site.units)}" if incident.lost_m3 else ""
    lines = (
        f"{incident.id}  {incident.asset}  {incident.kind}  {incident.priority}{lost}",
        f"  onset {iso(incident.onset)}  raised {iso(incident.raised)}  {state}",
        f"  {incident.message}",
    )
    return "\n".join(map(printable, lines))
