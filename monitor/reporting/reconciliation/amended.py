"""The late and corrected readings that a period's figures do not count."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from monitor.clock import HOUR
from monitor.store.amending import amendments
from monitor.store.amending.amendments import Amendment
from monitor.store.books.amended import UNFINISHED
from monitor.store.store import Store

# The daemon takes seconds or minutes over an amendment. One that takes longer is reported as it stands.
_WAIT_FOR_JUDGING = HOUR


@dataclass(frozen=True)
class Lacking:
    """How many readings."""

    left_out: int = 0
    waiting: int = 0
    # Of those left out: they fell into a damaged block.
    damaged: int = 0


def leaving_out(amended: Sequence[Amendment]) -> Lacking:
    damaged = sum(one.readings for one in amended if one.cause == "damaged")
    return Lacking(sum(one.readings for one in amended), damaged=damaged)


def unfinished(store: Store) -> list[Amendment]:
    with store.reading() as connection:
        # In the order in which they move on, so that none is missed meanwhile.
        found = {one.serial: one for stage in UNFINISHED for one in amendments.at_stage(connection, stage)}
    return list(found.values())


def awaited(store: Store, now: int) -> list[Amendment]:
    """Those that the daemon is about to judge, and that reports wait for."""
    recent = [one for one in unfinished(store) if one.entered > now - _WAIT_FOR_JUDGING]
    assets = store.assets() if recent else []
    tanks = {
        asset.name
        for asset in assets
        if store.site.inventory_of(asset.name)
        if not (asset.set_aside or asset.retired)
    }
    return [one for one in recent if one.asset in tanks]


def judged_until(store: Store, now: int) -> int:
    """A period that has ended by then waits for no amendment."""
    return min((one.first - 1 for one in awaited(store, now)), default=now)


def lacking_in(
    store: Store, openings: Mapping[str, int], end: int, waiting: Sequence[Amendment]
) -> dict[str, Lacking]:
    """For each account, from its opening reading on. Judging anew also changes all that comes after."""
    with store.reading() as connection:
        touching = amendments.touching(connection, min(openings.values(), default=end) - 1, end)
    own = defaultdict(list)
    for one in (*(one for one in touching if one.stage == "left_out"), *waiting):
        own[one.asset].append(one)

    def of(account: str) -> Lacking:
        found = [one for tank in store.site.tanks_in(account) for one in own[tank] if one.first <= end]
        left_out = [one for one in found if one.stage == "left_out" and one.last >= openings[account]]
        return replace(
            leaving_out(left_out), waiting=sum(one.readings for one in found if one.stage != "left_out")
        )

    return {account: of(account) for account in openings}
