"""Gets readings from one web address, or from one for each asset."""

import logging
import time
from urllib.parse import quote

import httpx

from connectors.access import cause, revealed, within
from connectors.errors import Unavailable
from connectors.formats.messages import MAX_MESSAGE_BYTES, decode_messages
from connectors.layout import ReadingsSettings
from connectors.sources.base import PolledSource
from connectors.sources.devices import Answer, DeviceSource, at_once
from connectors.sources.http.settings import HttpSettings
from connectors.sources.templates import PLACEHOLDER

# httpx logs each address whole, and a query may hold a key.
logging.getLogger("httpx").setLevel(logging.WARNING)


def open_reader(settings: HttpSettings, layout: ReadingsSettings) -> PolledSource:
    return HttpSource(settings, layout)


class HttpSource(DeviceSource):
    def __init__(self, settings: HttpSettings, layout: ReadingsSettings) -> None:
        super().__init__(settings.name, layout, settings.assets or ())
        self._settings, self._server = settings, WebServer(settings)

    def _ask(self) -> list[Answer]:
        assets: list[str | None] = [*self._settings.assets] if self._settings.assets else [None]
        return at_once(lambda asset: [self._answer(asset)], assets)

    def _answer(self, asset: str | None) -> Answer:
        url = self._settings.url.replace(PLACEHOLDER, quote(asset or "", safe=""))
        where = url.partition("?")[0]
        try:
            body = self._server.get(url)
        except Unavailable as error:
            return Answer.failed(asset, where, str(error))
        if not body:
            return Answer(asset)
        decoded = decode_messages([(f"{asset} at {where}" if asset else where, body)], self._layout)
        return Answer(asset, decoded.table.to_dicts(), decoded.unreadable)


class WebServer:
    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        self._timeout = settings.timeout.total_seconds()
        self._tls = settings.tls.context()
        self._headers = httpx.Headers({"Accept": "application/json, */*;q=0.5"})
        self._headers.update({name: revealed(value).strip() for name, value in settings.headers.items()})

    def get(self, url: str) -> bytes:
        try:
            return within(self._timeout, lambda: self._get(url))
        except (TimeoutError, httpx.TimeoutException):
            raise Unavailable(f"no whole answer within {self._timeout:g} s") from None
        except (Unavailable, httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(cause(error, url.partition("?")[2])) from None

    def _get(self, url: str) -> bytes:
        settings, body = self._settings, bytearray()
        deadline = time.monotonic() + self._timeout
        with httpx.stream(
            "GET",
            url,
            headers=self._headers,
            auth=(settings.username, revealed(settings.password)) if settings.username else None,
            verify=self._tls,
            timeout=self._timeout,
        ) as response:
            if not response.is_success:
                raise Unavailable(f"answered {response.status_code}{_cure(response)}")
            for piece in response.iter_bytes():
                body += piece
                if len(body) > MAX_MESSAGE_BYTES:
                    raise Unavailable(
                        f"the answer is over the limit of {MAX_MESSAGE_BYTES // 2**20} MB; ask for less"
                    )
                if time.monotonic() > deadline:
                    raise TimeoutError
        return bytes(body)


def _cure(response: httpx.Response) -> str:
    if response.is_redirect:
        return ", a redirect; write the address that it leads to"
    if response.status_code in (401, 403):
        return "; check the headers, or username and password"
    return "; check the url" if response.status_code == 404 else ""
