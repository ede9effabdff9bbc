"""Reads present values from an OPC UA server, in a new session for each poll."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from asyncua import Client, ua
from asyncua.crypto import security_policies, uacrypto
from cryptography import x509

from connectors.access import cause, revealed
from connectors.errors import Unavailable, UserError
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.base import PolledSource
from connectors.sources.devices import Answer, DeviceSource, require_plain_rows, single_precision
from connectors.sources.opcua import refusals
from connectors.sources.opcua.settings import OpcUaSettings, SecuritySettings
from connectors.sources.templates import PLACEHOLDER

# asyncua logs every step of every session, and a traceback for each that fails.
logging.getLogger("asyncua").setLevel(logging.CRITICAL)
# Servers have few sessions to give, and one that is cut off is held until this has passed.
_SESSION_MS = 60_000


def open_reader(settings: OpcUaSettings, layout: ReadingsSettings) -> PolledSource:
    return OpcUaSource(settings, layout)


class OpcUaSource(DeviceSource):
    def __init__(self, settings: OpcUaSettings, layout: ReadingsSettings) -> None:
        super().__init__(settings.name, layout, settings.assets)
        require_plain_rows(settings.name, layout)
        self._settings = settings
        self._timeout = settings.timeout.total_seconds()

    def _ask(self) -> list[Answer]:
        return asyncio.run(self._ask_server())

    def _client(self) -> Any:
        # The watchdog takes a server that is slower than its interval for dead.
        client = Client(self._settings.url, timeout=self._timeout, watchdog_intervall=self._timeout)
        client.name = client.description = "tankwatch"
        client.session_timeout = _SESSION_MS
        return client

    async def _ask_server(self) -> list[Answer]:
        client, security = self._client(), self._settings.security
        own = await _secure(client, security) if security else None
        try:
            return await self._session(client)
        except UserError:
            raise
        # asyncua raises a plain Exception for some failed requests.
        except Exception as error:
            reason = await self._reason(error, own, client.security_policy.peer_certificate)
        raise Unavailable(f"cannot read {self._settings.url}: {reason}")

    async def _reason(self, error: Exception, own: x509.Certificate | None, trusted: bytes) -> str:
        late = isinstance(error, TimeoutError) or isinstance(error.__cause__, TimeoutError)
        if own or not (late or isinstance(error, OSError | Unavailable)):
            # Any client may ask for the endpoints. They only word the message, and are not trusted.
            with suppress(Exception):
                endpoints = await self._client().connect_and_get_server_endpoints()
                if reason := refusals.of_endpoints(endpoints, self._settings.security, trusted):
                    return reason
        for one in (error, error.__cause__):
            if isinstance(one, ua.UaStatusCodeError) and (reason := refusals.of_status(one.code, own)):
                return reason
        if late:
            return f"no answer within {self._timeout:g} s"
        return cause(error, revealed(self._settings.password))

    async def _session(self, client: Any) -> list[Answer]:
        settings = self._settings
        if settings.username:
            client.set_user(settings.username)
            client.set_password(revealed(settings.password))
        async with client:
            by_uri = any(node.startswith("nsu=") for node in settings.nodes.values())
            namespaces = await client.get_namespace_array() if by_uri else []
            return [await self._ask_asset(client, asset, namespaces) for asset in settings.assets]

    async def _ask_asset(self, client: Any, asset: str, namespaces: list[str]) -> Answer:
        ids = {name: node.replace(PLACEHOLDER, asset) for name, node in self._settings.nodes.items()}
        nodes = [client.get_node(_node_id(text, namespaces)) for text in ids.values()]
        # Not read_values, which hides the status.
        results = dict(zip(ids, await client.read_attributes(nodes), strict=True))
        flaws = {name: flaw for name, result in results.items() if (flaw := _flaw(result))}
        row = {name: None if name in flaws else _cell(result.Value) for name, result in results.items()}
        problems = [Unreadable(f"{asset} node {ids[name]}", flaw, "") for name, flaw in flaws.items()]
        return Answer(asset, [row] if len(flaws) < len(row) else [], problems)


async def _secure(client: Any, security: SecuritySettings) -> x509.Certificate:
    """Gives this client's certificate."""
    try:
        await client.set_security(
            getattr(security_policies, f"SecurityPolicy{security.policy}"),
            str(security.certificate),
            str(security.key),
            revealed(security.key_password) or None,
            str(security.server_certificate),
            ua.MessageSecurityMode[security.mode],
        )
        key = await uacrypto.load_private_key(str(security.key), revealed(security.key_password) or None)
        # Servers refuse a client whose application URI is not the one in its certificate.
        own = x509.load_der_x509_certificate(client.security_policy.host_certificate)
        names = own.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        client.application_uri = next(iter(names.get_values_for_type(x509.UniformResourceIdentifier)), "")
    except x509.ExtensionNotFound:
        raise UserError(
            f"{security.certificate} has no application URI; make one as docs/sources.md shows"
        ) from None
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"cannot use the certificates and key under security: {cause(error)}") from None
    if key.public_key() != own.public_key():
        raise UserError(
            f"{security.key} is not the key of {security.certificate}; use two that were made together"
        )
    return own


def _node_id(text: str, namespaces: list[str]) -> Any:
    """A namespace's index can change when the server restarts; its URI does not."""
    if text.startswith("nsu="):
        uri, _, identifier = text.removeprefix("nsu=").partition(";")
        if uri not in namespaces:
            raise Unavailable(f"there is no namespace {uri}; the server has {', '.join(namespaces)}")
        text = f"ns={namespaces.index(uri)};{identifier}"
    try:
        return ua.NodeId.from_string(text)
    except ua.UaError:
        raise UserError(f"{text} is not a node id; after i= comes a number, and after s= a name") from None


def _flaw(result: Any) -> str | None:
    """A bad or uncertain status often comes with the last good number, and outranks it."""
    if result.StatusCode is not None and not result.StatusCode.is_good():
        return f"status {result.StatusCode.name}"
    value = result.Value and result.Value.Value
    if isinstance(value, int | float | str | ua.LocalizedText | None):
        return None
    return "the node holds no single number, switch or text"


def _cell(variant: Any) -> Any:
    value = variant and variant.Value
    if isinstance(value, ua.LocalizedText):
        return value.Text
    return single_precision(value) if variant and variant.VariantType == ua.VariantType.Float else value
