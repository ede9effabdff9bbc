"""Tickets from a web address that lists the recent ones."""

from collections.abc import Generator, Mapping

from connectors.errors import Unavailable
from connectors.formats.listing import listing_of
from connectors.formats.messages import decode_messages
from connectors.layout import ReadingsSettings
from connectors.sources.base import Position, TicketRows
from connectors.sources.http.reader import WebServer
from connectors.sources.http.settings import HttpSettings


class Tickets:
    def __init__(self, settings: HttpSettings, layout: ReadingsSettings, columns: Mapping[str, str]) -> None:
        self._url, self._layout, self._columns = settings.url, layout, columns
        self._server = WebServer(settings)

    def read(self, position: Position) -> Generator[TicketRows, None, None]:
        where = self._url.partition("?")[0]
        try:
            answer = decode_messages([(where, self._server.get(self._url))], self._layout)
        except Unavailable as error:
            raise Unavailable(f"{where}: {error}") from None
        # Such as a login page. To take it for an empty list would leave every movement undocumented.
        if whole := [row for row in answer.unreadable if row.where == where and answer.table.is_empty()]:
            raise Unavailable(f"{where}: {whole[0].reason}")
        yield TicketRows(
            listing_of([answer], self._columns, where, self._layout.format or "json"), None, where
        )
