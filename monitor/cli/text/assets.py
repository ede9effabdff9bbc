"""Assets, their readings, and the names that are not watched."""

from collections.abc import Iterator, Sequence
from typing import cast

from connectors.words import counted, printable, some_of
from monitor.alerts.estimates import estimate_rows
from monitor.alerts.wording import measured, number
from monitor.cli.text.layout import as_table, sections
from monitor.config.site import Site
from monitor.inventory.learned import Learned
from monitor.operations.times import shown
from monitor.operations.views.assets import AssetView, ReadingView
from monitor.operations.views.register import NameView, RegisterView
from monitor.operations.views.tanks import TankView
from monitor.operations.wording import condition


def assets(found: Sequence[AssetView], site: Site) -> Iterator[str]:
    rows = (
        (
            a.name,
            a.incidents[0].priority if a.incidents else None,
            condition(a),
            shown(a.last_time, site),
            a.unjudged and a.unjudged.reason,
        )
        for a in found
    )
    return as_table(("ASSET", "PRIORITY", "STATE", "LAST READING", "WHY NOT JUDGED"), rows)


def tank(found: TankView, site: Site) -> Iterator[str]:
    # The view has the shape of what the balance keeps.
    estimates = estimate_rows(cast("Learned", found.learned), site.units) if found.learned else ()
    rows = (
        (e.subject, e.value, e.error, e.bound, e.meaning + " Beyond its bound." * e.is_beyond)
        for e in estimates
    )
    falls = (
        (shown(m.start, site), shown(m.end, site), site.units.volume(m.volume_m3)) for m in found.unconfirmed
    )
    figures = ("ESTIMATE", "STD ERROR", "BOUND")
    learned = f"Learned up to {shown(found.learned_at, site)}" if found.learned else "Learned so far"
    return sections(
        {
            learned: as_table(("WHAT", *figures, "WHICH MEANS"), rows, figures),
            f"Movements to confirm, since {shown(found.unconfirmed_since, site)}": as_table(
                ("FROM", "TO", "HOW MUCH"), falls, ["HOW MUCH"]
            ),
        }
    )


def unwatched(found: RegisterView) -> Iterator[str]:
    """What the table of assets does not show."""
    if found.on_probation:
        yield f"{counted(found.on_probation, 'name')} on probation; `tankwatch show register` lists them."
    if found.never_reported:
        yield printable(f"In the config, but never heard from: {some_of(found.never_reported, 10)}.")
    if found.still_reporting:
        yield printable(
            f"Retired, but readings still come and are set aside: {some_of(found.still_reporting, 10)}."
        )


def register(found: RegisterView, site: Site) -> Iterator[str]:
    def names(views: Sequence[NameView]) -> Iterator[str]:
        rows = (
            (v.name, v.source, v.readings, shown(v.last_time, site), shown(v.retired, site)) for v in views
        )
        return as_table(("NAME", "SOURCE", "READINGS", "LAST READING", "RETIRED"), rows)

    more = found.on_probation - len(found.probationers)
    return sections(
        {
            f"On probation: {counted(found.on_probation, 'name')}": [
                *names(found.probationers),
                *([f"And {more:,} more."] if more else []),
            ],
            "In the config, but never heard from": as_table(("NAME",), zip(found.never_reported)),
            "Retired": names(found.retired),
            "Retired, but readings still come and are set aside": as_table(
                ("NAME",), zip(found.still_reporting)
            ),
            "Former names": as_table(("NAME", "NOW"), found.former_names.items()),
        }
    )


def readings(found: Sequence[ReadingView], site: Site, asset: str) -> Iterator[str]:
    units = [site.unit_of(name, asset) for name in site.field_names]
    rows = (
        (
            shown(r.time, site),
            number(r.score),
            *(measured(value, unit, 7) for value, unit in zip(r.values.values(), units, strict=True)),
            r.explanation or "",
        )
        for r in found
    )
    return as_table(("TIME", "SCORE", *site.field_names, "REMARK"), rows)
