"""Which assets are due to be judged anew, and why an incident that this explains is withdrawn."""

import time
from collections import defaultdict
from collections.abc import Sequence

from connectors.words import counted, some_of
from monitor.alerts.subject import dated
from monitor.config.site import Site
from monitor.store import assets
from monitor.store.amending import amendments
from monitor.store.amending.amendments import Amendment
from monitor.store.store import Store

# For an asset that is set aside. A reload or a correction has it tried at once.
_RETRY_SECONDS = 600


class Agenda:
    def __init__(self, store: Store) -> None:
        self._store, self._has_looked_back = store, False
        # By asset that is set aside: when it is tried again, and the last correction that it was tried with.
        self._failed: dict[str, tuple[float, int]] = {}

    def due(self) -> list[str]:
        """Those with corrections first."""
        if not self._has_looked_back:
            _take_up_left_out(self._store)
            self._has_looked_back = True
        waiting = defaultdict(list)
        with self._store.reading() as connection:
            for one in amendments.at_stage(connection, "waiting"):
                waiting[one.asset].append(one)
        corrections = {asset: _last_correction(own) for asset, own in waiting.items()}
        due = (asset for asset, last in corrections.items() if not self._rests(asset, last))
        return sorted(due, key=lambda asset: not corrections[asset])

    def _rests(self, asset: str, last_correction: int) -> bool:
        until, tried_with = self._failed.get(asset, (0.0, -1))
        return last_correction == tried_with and time.monotonic() < until

    def note_failure(self, asset: str, waiting: Sequence[Amendment]) -> None:
        self._failed[asset] = time.monotonic() + _RETRY_SECONDS, _last_correction(waiting)


def _last_correction(waiting: Sequence[Amendment]) -> int:
    return max((one.serial for one in waiting if one.cause == "corrected"), default=0)


def _take_up_left_out(store: Store) -> None:
    """Those that a longer `readings.window` now reaches."""
    with store.reading() as connection:
        left_out = [one for one in amendments.at_stage(connection, "left_out") if one.is_too_old]
        records = assets.named(connection, list({one.asset for one in left_out}))
        edges = {
            name: amendments.edge_of(connection, record, store.site.window_of(record.source))
            for name, record in records.items()
        }
    if reached := [one for one in left_out if one.asset in edges and one.first >= edges[one.asset]]:
        with store.transaction() as connection:
            amendments.move_on(connection, reached, "waiting")


def reason_of(site: Site, amended: Sequence[Amendment]) -> str:
    def named(one: Amendment) -> str:
        what = counted(
            one.readings, f"{one.cause if one.cause in ('late', 'corrected') else 'newly judged'} reading"
        )
        return f"{what} of {one.asset} {'at' if one.readings == 1 else 'from'} {dated(one.first, site.zone)}"

    return f"Explained by {some_of([named(one) for one in sorted(amended, key=lambda one: one.cause)])}"
