"""`tankwatch reading`: strike or correct a reading, and see its versions."""

from functools import partial
from typing import Annotated

import typer

from connectors.errors import UserError
from monitor.cli.operating import By, acting, store_of
from monitor.cli.options import LimitOption, SiteFile
from monitor.cli.printing import ShowFormat, Style, print_views

group = typer.Typer(no_args_is_help=True, help="Strike or correct a reading, and see its versions.")
Asset = Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name.")]
When = Annotated[str, typer.Argument(metavar="TIME", help="The reading's, by default in the site's zone.")]
Why = Annotated[str, typer.Option("--note", metavar="TEXT", help="Why, for the audit trail.")]


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="reading")


@group.command()
def correct(
    asset: Asset,
    time: When,
    values: Annotated[
        list[str],
        typer.Argument(metavar="FIELD=VALUE...", help="In the units that are shown, or as in level=5400mm."),
    ],
    config: SiteFile,
    note: Why,
    by: By = None,
    style: Style = ShowFormat.text,
) -> None:
    """Give some fields of a reading new values. The old ones are kept."""
    from monitor.cli.text import corrections as text
    from monitor.operations.corrections import actions as corrections
    from monitor.operations.times import entered

    with acting(config, by) as (operator, store):
        outcome = corrections.correct_reading(
            operator, asset, entered(time, store.site), _pairs(values), note
        )
        print_views(outcome, style, store.site, text.amended)


def _pairs(words: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        field, equals, value = word.rpartition("=")
        if not equals:
            raise UserError(f"{word!r:.60} is not FIELD=VALUE; put a time or a value with a space in quotes")
        if field in pairs:
            raise UserError(f"{field!r:.60} is given twice; give it one value")
        pairs[field] = value
    return pairs


@group.command()
def strike(
    asset: Asset,
    time: When,
    config: SiteFile,
    note: Why,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Also the readings up to and including this time.")
    ] = None,
    fields: Annotated[
        list[str] | None, typer.Option("--field", metavar="FIELD", help="Only this one; may be repeated.")
    ] = None,
    by: By = None,
    style: Style = ShowFormat.text,
) -> None:
    """Empty a reading, or a range of them, as if nothing had been measured. The old values are kept."""
    from monitor.cli.text import corrections as text
    from monitor.operations.corrections import actions as corrections
    from monitor.operations.times import entered

    with acting(config, by) as (operator, store):
        start, end = entered(time, store.site), None if until is None else entered(until, store.site)
        outcome = corrections.strike_readings(operator, asset, start, end, fields or (), note)
        print_views(outcome, style, store.site, text.amended)


@group.command()
def restore(
    asset: Asset,
    time: When,
    config: SiteFile,
    version: Annotated[int, typer.Option(metavar="NUMBER", help="1 is the reading as it first came.")],
    note: Why,
    by: By = None,
    style: Style = ShowFormat.text,
) -> None:
    """Put an earlier version of a reading in force again."""
    from monitor.cli.text import corrections as text
    from monitor.operations.corrections import actions as corrections
    from monitor.operations.times import entered

    with acting(config, by) as (operator, store):
        outcome = corrections.restore_version(operator, asset, entered(time, store.site), version, note)
        print_views(outcome, style, store.site, text.amended)


@group.command()
def versions(asset: Asset, time: When, config: SiteFile, style: Style = ShowFormat.text) -> None:
    """Every version of a reading, with who entered it, when and why. The last is in force."""
    from monitor.cli.text import corrections as text
    from monitor.operations.corrections import actions as corrections
    from monitor.operations.times import entered

    with store_of(config) as store:
        found = corrections.reading_versions(store, asset, entered(time, store.site))
        print_views(found, style, store.site, partial(text.versions, asset=asset))


@group.command("list")
def list_them(
    asset: Asset, config: SiteFile, limit: LimitOption = 24, style: Style = ShowFormat.text
) -> None:
    """An asset's corrected readings, and the late or corrected ones that are waiting or left out."""
    from monitor.cli.text import corrections as text
    from monitor.operations.corrections import actions as corrections

    with store_of(config) as store:
        found = corrections.corrections_of(store, asset, limit)
        print_views(found, style, store.site, text.corrections)
