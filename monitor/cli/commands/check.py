"""`tankwatch check`."""

from typing import Annotated

import typer

from monitor.cli.options import SiteFile


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    config: SiteFile,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Also send a test message through each notification.")
    ] = False,
) -> None:
    """Validate the config, read each capacity table, and try the store and each source and output."""
    from monitor.config.loader import load_site
    from monitor.daemon.checkup.trials import check_all, check_layouts

    site, failed = load_site(config), False
    check_layouts(site)
    typer.echo(f"ok      config: instances {len(site.instance_names)}, fields {len(site.field_names)}")
    for finding in check_all(site, send_test):
        typer.echo(f"{finding.mark:8}{finding.part}: {finding.text}")
        failed = failed or finding.mark == "FAILED"
    raise typer.Exit(int(failed))
