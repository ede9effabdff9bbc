"""Tell people that the store cannot be written, and that it can again, without the store's outbox."""

import hashlib
import os
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from connectors.sinks.notice import Notice
from connectors.words import printable
from monitor.clock import SECOND, iso
from monitor.config.notifications import AnyNotification
from monitor.config.site import Site
from monitor.daemon.metrics import Metrics
from monitor.daemon.notifications.events import Event
from monitor.daemon.notifications.wording import WEBHOOK_VERSION
from monitor.daemon.trouble import Trouble
from monitor.store.database import Database, now

_KIND = "store_failure"


class _Flag:
    """A time that outlasts the process, as that of an empty file: a full disk still takes one of those."""

    def __init__(self, name: str, folders: list[Path]) -> None:
        self._paths = [folder / name for folder in folders]
        self.time: int | None = None
        for path in self._paths:
            with suppress(OSError):
                self.time = path.stat().st_mtime_ns // 1000

    def set(self) -> None:
        seconds = now() // SECOND
        self.time = seconds * SECOND
        for path in self._paths:
            with suppress(OSError):
                path.touch(exist_ok=False)
                os.utime(path, (seconds, seconds))
                return

    def clear(self) -> None:
        self.time = None
        for path in self._paths:
            with suppress(OSError):
                path.unlink()


class _Listener:
    """One channel, and what it has yet to hear."""

    def __init__(self, settings: AnyNotification, store: str, folders: list[Path], metrics: Metrics) -> None:
        self._settings, self._store = settings, store
        self.trouble = Trouble(f"store alarm:{settings.name}", metrics)
        self.next_try = 0.0
        name = f".tankwatch-{_digest(store, settings.name)}"
        self.began, self._told = _Flag(f"{name}.outage", folders), _Flag(f"{name}.told", folders)

    def tell(self, cause: str | None) -> None:
        """No `cause`: the outage is over."""
        if cause and self.began.time is None:
            self.began.set()
        if self.began.time is None:
            return
        is_new = self._told.time is None
        if is_new or (not cause and self._settings.cleared):
            self._settings.send(_notice(self._store, self.began.time, cause, is_new))
        if not cause:
            self.began.clear()
            self._told.clear()
        elif is_new:
            self._told.set()


class StoreAlarm:
    def __init__(self, site: Site, database: Database, metrics: Metrics) -> None:
        # Wherever the daemon is likely to be allowed to write.
        folders = [*([database.file.parent] if database.file else []), site.reports.folder.parent]
        with suppress(OSError):
            folders.append(Path(tempfile.gettempdir()))
        self.listeners = [
            _Listener(settings, database.name, folders, metrics)
            for settings in site.notifications
            if "high" in settings.priorities
        ]

    @property
    def is_raised(self) -> bool:
        return any(listener.began.time is not None for listener in self.listeners)

    def tell(self, cause: str | None) -> None:
        """Each channel hears once of an outage and once of its end. One that fails hears at a later call."""
        for listener in self.listeners:
            if time.monotonic() >= listener.next_try:
                with listener.trouble.guard():
                    listener.tell(cause)
                listener.next_try = time.monotonic() + listener.trouble.wait


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _notice(store: str, began: int, cause: str | None, is_new: bool) -> Notice:
    if cause:
        title = "HIGH: tankwatch cannot write to its store"
        text = f"No tank is being watched, and no other alert can be sent, because of this:\n{cause}"
    else:
        title = "Cleared: tankwatch can write to its store again"
        text = (
            f"The store {store} could not be written from before {iso(began)} until now."
            " Readings that the sources still hold are being caught up."
        )
    since, message = iso(began), printable(text)
    raised = Event(
        "raised", _digest(store, began), "store", _KIND, "high", since, since, None, None, None, message
    )
    events = [raised] if is_new else []
    if not cause:
        events.append(replace(raised, state="cleared", cleared=iso(now())))
    data = {"version": WEBHOOK_VERSION, "title": title, "events": [asdict(event) for event in events]}
    key, ends = _digest(raised.id, bool(cause)), not (cause or is_new)
    return Notice(key, title, text, "urgent" if cause else "relief", data, matter=raised.id, ends=ends)
