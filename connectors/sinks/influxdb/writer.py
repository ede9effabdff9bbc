"""Writes points to InfluxDB, and tells a point that is refused from a server that is unusable."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from urllib3 import Retry
from urllib3.exceptions import HTTPError, InvalidHeader

from connectors.access import cause, revealed, within
from connectors.errors import Unavailable
from connectors.sinks.influxdb.settings import InfluxSettings

LINES_PER_REQUEST = 5000
_DROPPED = re.compile(r"dropped=(\d+)(?: for database: .*)?$")


@dataclass(frozen=True)
class _Refusal:
    reason: str
    dropped: int | None = None


class InfluxWriter:
    """Connects when first used."""

    def __init__(self, settings: InfluxSettings) -> None:
        self._settings = settings
        self._secret = revealed(settings.token).strip() or revealed(settings.password)
        self._timeout = settings.timeout.total_seconds()
        self._client = InfluxDBClient(
            settings.url,
            token=f"{settings.username}:{self._secret}" if settings.username else self._secret,
            auth_basic=bool(settings.username),
            timeout=self._timeout * 1000,
            ssl_context=settings.tls.context() if settings.url.lower().startswith("https") else None,
        )
        if settings.api == "v1":
            self._path, self._target = "/write", f"database {settings.database}"
            query = {"db": settings.database, "rp": settings.retention_policy}
        else:
            self._path, self._target = "/api/v2/write", f"bucket {settings.bucket}"
            # Without any org, InfluxDB 2 would answer 400 as it does for a bad point.
            query = {"bucket": settings.bucket, "org": settings.org or "-", "precision": "ns"}
        self._query = [(key, value) for key, value in query.items() if value]

    def check(self) -> str:
        # A server looks at the login and the bucket before it finds that there are no points.
        self._post([])
        return f"InfluxDB at {self._settings.url} takes points for the {self._target}"

    def write(self, lines: Sequence[str]) -> list[tuple[str, str]]:
        """Write the points and return those refused, with the reason. Sending a point twice is harmless."""
        lines = [line for line in lines if line]
        refused = []
        for start in range(0, len(lines), LINES_PER_REQUEST):
            some = lines[start : start + LINES_PER_REQUEST]
            refusal = self._post(some)
            # What is said of a request with no points in it, such as a bad name, is not the points' fault.
            if refusal and refusal == self._post([]):
                raise Unavailable(
                    f"InfluxDB at {self._settings.url} refuses every write: {refusal.reason};"
                    f" check the {self._target}"
                )
            refused += self._isolate(some, refusal)
        return refused

    def close(self) -> None:
        self._client.close()

    def _isolate(self, lines: Sequence[str], refusal: _Refusal | None) -> list[tuple[str, str]]:
        if refusal is None:
            return []
        if len(lines) in (1, refusal.dropped):
            return [(line, refusal.reason) for line in lines]
        halves = lines[: len(lines) // 2], lines[len(lines) // 2 :]
        return [pair for half in halves for pair in self._isolate(half, self._post(half))]

    def _post(self, lines: Sequence[str]) -> _Refusal | None:
        def send() -> Any:
            # The client's write API knows only v2, and in batches it merely logs a failure.
            return self._client.api_client.call_api(
                self._path,
                "POST",
                query_params=self._query,
                header_params={"Content-Type": "text/plain; charset=utf-8"},
                body="\n".join(lines).encode(errors="replace"),
            )

        url = self._settings.url
        try:
            _, status, _ = within(self._timeout, send)
        except ApiException as error:
            return self._refusal(error)
        except (HTTPError, OSError, ValueError) as error:
            reason = cause(error.__cause__ or error, self._secret)
            raise Unavailable(f"cannot reach InfluxDB at {url}: {reason}") from None
        if status != 204:
            raise Unavailable(f"{url} does not answer as InfluxDB does (HTTP {status}); check the url")
        return None

    def _refusal(self, error: Any) -> _Refusal:
        """What was wrong with the points. Raises when the fault is not theirs, so that they are kept."""
        said = _influx_message(error.body)
        reason = cause(" ".join(str(said or error.body or error.reason).split()), self._secret)
        # A 400 in other words than InfluxDB's comes from a proxy, or from http sent to an https port.
        if error.status == 413 or (error.status in (400, 422) and said):
            dropped = _DROPPED.search(said)
            return _Refusal(reason, int(dropped[1]) if dropped else None)
        answer = f"answered {error.status}" if error.status else "cannot be reached"
        failure = Unavailable(
            f"InfluxDB at {self._settings.url} {answer}: {reason}{self._cure(error.status, bool(said))}"
        )
        with suppress(InvalidHeader):
            failure.retry_after = Retry().parse_retry_after(error.retry_after or "")
        raise failure from None

    def _cure(self, status: int, from_influx: bool) -> str:
        v1 = self._settings.api == "v1"
        if status in (401, 403):
            return f"; check that the {'username and password' if v1 else 'token'} may write there"
        if status == 404 and from_influx:
            return f"; create the {self._target}, or correct {'its name' if v1 else 'bucket and org'}"
        if status == 404 and not v1:
            return "; for a server older than 1.8, set api: v1 and database"
        return "; check the url" if 300 <= status < 429 else ""


def _influx_message(body: str | None) -> str:
    with suppress(ValueError, AttributeError):
        answer = json.loads(body or "")
        return str(answer.get("message") or answer.get("error") or "")
    return ""
