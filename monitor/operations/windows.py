"""Find maintenance windows."""

from monitor.operations.errors import NotFound
from monitor.operations.views.incidents import MaintenanceView
from monitor.store.database import Connection, now, storable
from monitor.store.maintenance import windows
from monitor.store.maintenance.windows import Window
from monitor.store.store import Store


def view_of(window: Window) -> MaintenanceView:
    more = {
        "id": window.number,
        "asset": window.group_name or window.asset,
        "state": window.stage,
        "end": None if window.until_reading else window.end,
    }
    return MaintenanceView.model_validate(vars(window) | more)


def list_windows(store: Store, asset: str | None = None, past: int = 0) -> list[MaintenanceView]:
    """The active and planned ones by their start, then so many `past` ones, the latest first."""
    moment, name = now(), asset and storable(asset)
    with store.reading() as connection:
        found = windows.current(connection, moment, name) + windows.past(connection, moment, name, past)
    return [view_of(window) for window in {one.number: one for one in found}.values()]


def stored_window(connection: Connection, number: int) -> list[Window]:
    if 0 < number < 2**63 and (found := windows.numbered(connection, now(), number)):
        return found
    raise NotFound(f"there is no maintenance window {number}; take its number from the list of windows")


def one_window(store: Store, number: int) -> MaintenanceView:
    with store.reading() as connection:
        return view_of(stored_window(connection, number)[0])
