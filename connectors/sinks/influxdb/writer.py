"""Writes points to InfluxDB, and tells a point that is refused from a server that is unusable."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from connectors.errors import Unavailable
from connectors.influxdb.client import Answer, InfluxClient
from connectors.sinks.influxdb.settings import LINES_PER_REQUEST, InfluxSettings

_DROPPED = re.compile(r"dropped=(\d+)(?: for database: .*)?$")
# Versions answer it with 400, 403, 422 or 500.
_TOO_OLD = re.compile(r"(beyond|outside|older than) (of )?(the )?(\S+ )?retention", re.IGNORECASE)
# InfluxDB 3 answers 400 for its own troubles too. So a 400 counts against points only if it speaks of them.
_OF_POINTS = re.compile(
    r"pars(e|ing)|partial write|conflict|mismatch|\b(line|point|field|tag|column|timestamp|schema|table)s?\b",
    re.IGNORECASE,
)
_OF_STORAGE = re.compile(r"([a-z ]+: )*(error from (wal|persister|table buffer)|object store|wal )")
_NO_POINTS = re.compile(r"empty|requires points", re.IGNORECASE)


@dataclass(frozen=True)
class _Refusal:
    reason: str
    dropped: int | None
    too_old: bool


class InfluxWriter:
    """Connects when first used."""

    def __init__(self, settings: InfluxSettings) -> None:
        self._settings, self._client = settings, InfluxClient(settings)
        if settings.api == "v1":
            self._path, self._query = "/write", {"db": settings.database, "rp": settings.retention_policy}
        else:
            self._path = "/api/v2/write"
            # Without any org, InfluxDB 2 would answer 400 as it does for a bad point.
            self._query = {"bucket": settings.bucket, "org": settings.org or "-", "precision": "ns"}

    def check(self) -> str:
        self._probe()
        return f"InfluxDB at {self._settings.url} takes points for the {self._settings.target}"

    def write(self, lines: Sequence[str]) -> list[tuple[str, str]]:
        """Write the points and return those refused, with the reason. Sending a point twice is harmless."""
        lines = [line for line in lines if line]
        refused = []
        for start in range(0, len(lines), LINES_PER_REQUEST):
            some = lines[start : start + LINES_PER_REQUEST]
            if refusal := self._post(some):
                self._probe()
                refused += self._isolate(some, refusal)
        return refused

    def close(self) -> None:
        self._client.close()

    def _probe(self) -> None:
        """A server looks at the login and the bucket before it finds that there are no points."""
        answer = self._client.request(self._path, self._query, b"")
        if answer.status != 204 and not (answer.status == 400 and _NO_POINTS.search(answer.text)):
            raise self._failure(answer)

    def _isolate(self, lines: Sequence[str], refusal: _Refusal | None) -> list[tuple[str, str]]:
        if refusal is None:
            return []
        if len(lines) in (1, refusal.dropped):
            return [(line, refusal.reason) for line in lines]
        if refusal.too_old:
            lines = sorted(lines, key=_time_of)
            # Without a count, the age at which points begin to be taken is found with a few of them.
            if refusal.dropped is None and (old := bisect_left(lines, True, key=self._is_young)):
                rest = lines[old:]
                expired = [(line, refusal.reason) for line in lines[:old]]
                return expired + (self._isolate(rest, self._post(rest)) if rest else [])
        halves = lines[: len(lines) // 2], lines[len(lines) // 2 :]
        return [pair for half in halves for pair in self._isolate(half, self._post(half))]

    def _is_young(self, line: str) -> bool:
        refusal = self._post([line])
        return not (refusal and refusal.too_old)

    def _post(self, lines: Sequence[str]) -> _Refusal | None:
        """What was wrong with the points. Raises when the fault is not theirs, so that they are kept."""
        answer = self._client.request(self._path, self._query, "\n".join(lines).encode(errors="replace"))
        if answer.status == 204:
            return None
        # A 400 in other words than InfluxDB's comes from a proxy, or from http sent to an https port.
        said = answer.message
        too_old = bool(_TOO_OLD.search(said))
        faulted = answer.status == 400 and _OF_POINTS.search(said) and not _OF_STORAGE.match(said)
        if not (too_old or faulted or answer.status == 413 or (answer.status == 422 and said)):
            raise self._failure(answer)
        dropped = _DROPPED.search(said)
        reason = self._client.safe(answer.text or "too large")
        return _Refusal(reason, int(dropped[1]) if dropped else None, too_old)

    def _failure(self, answer: Answer) -> Unavailable:
        settings, cure = self._settings, ""
        if answer.status in (400, 422) and answer.message:
            return Unavailable(
                f"InfluxDB at {settings.url} refuses every write: {self._client.safe(answer.message)};"
                f" if that lasts, check the {settings.target} and the server's log"
            )
        if answer.status == 404 and answer.message:
            keys = "its name" if settings.api == "v1" else "bucket and org"
            cure = f"; create the {settings.target}, or correct {keys}"
        elif answer.status == 404 and settings.api == "v2":
            cure = "; for a server older than 1.8, set api: v1 and database"
        return self._client.failure(answer, "write", cure)


def _time_of(line: str) -> int:
    stamp = line.rpartition(" ")[2]
    return int(stamp) if stamp.removeprefix("-").isdecimal() else 2**63
