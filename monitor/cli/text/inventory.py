"""What each tank holds, and the totals by product."""

from collections.abc import Iterator

from monitor.cli.text.incidents import kind_in_words
from monitor.cli.text.layout import as_table
from monitor.config.site import Site
from monitor.operations.inventory.wording import (
    NO_PRODUCT,
    NO_TANKS,
    ROOM_TO,
    approach_in_words,
    doubts_in_words,
    figure,
    movement_in_words,
    reservations,
)
from monitor.operations.times import shown
from monitor.operations.views.inventory import InventoryView


def inventory_tables(found: InventoryView, site: Site) -> Iterator[str]:
    if not found.tanks:
        yield NO_TANKS
        return
    units, figures = site.units, ("LEVEL", "TEMPERATURE", "STANDARD VOLUME", "MASS", "ROOM")
    tanks = (
        (
            tank.name,
            tank.product,
            figure(tank.level_m, units.level),
            figure(tank.temperature_c, units.temperature),
            figure(tank.standard_m3, units.volume),
            figure(tank.mass_t, units.mass),
            figure(tank.room_m3, units.volume),
            ROOM_TO[tank.room_to] if tank.room_to else "",
            movement_in_words(tank, site),
            approach_in_words(tank.reaches) if tank.reaches else "",
            shown(tank.last_time, site),
            f"{one.priority}: {kind_in_words(one.kind, one.limit)}" if (one := tank.incident) else "",
            doubts_in_words(tank),
        )
        for tank in found.tanks
    )
    yield from as_table(
        ("TANK", "PRODUCT", *figures, "", "MOVEMENT", "", "LAST READING", "INCIDENT", "DOUBT"), tanks, figures
    )
    yield ""
    totals = (
        (
            product.product or NO_PRODUCT,
            product.tanks,
            product.reference.replace("deg", "°"),
            figure(product.standard_m3.value, units.volume),
            figure(product.mass_t.value, units.mass),
            figure(product.room_m3.value, units.volume),
            reservations(product),
        )
        for product in found.products
    )
    yield from as_table(("PRODUCT", "TANKS", "AT", *figures[2:], "DOUBT"), totals, ("TANKS", *figures))
