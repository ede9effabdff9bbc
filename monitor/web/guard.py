"""Keep other web sites out: they can neither act through an operator's browser nor read the console."""

import re
from collections.abc import Awaitable, Callable
from ipaddress import ip_address

from fastapi import Request, Response

from monitor.config.console import ConsoleSettings
from monitor.web.parameters import store_of
from monitor.web.rendering import problem

Next = Callable[[Request], Awaitable[Response]]

LARGEST_BODY = 4 * 2**20
_HOST = re.compile(r"(?:\[(?P<address>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_HEADERS = {
    # Plotly styles its drawings inline, and paints heat maps as images.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def protect(request: Request, proceed: Next) -> Response:
    refusal = _refusal(request)
    response = problem(request, *refusal) if refusal else await proceed(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def only_reads(request: Request) -> bool:
    return request.method in ("GET", "HEAD")


def _refusal(request: Request) -> tuple[int, str] | None:
    headers, settings = request.headers, store_of(request).site.console
    if not _is_our_host(headers.get("host", ""), settings):
        return (
            421,
            "The console is not known by this host name. Use its IP address, or add it to console.names.",
        )
    if only_reads(request):
        return None
    if _is_cross_site(request, settings):
        return 403, "This request came from another web site, so nothing was done."
    if "transfer-encoding" in headers:
        return 411, "Send the request with a Content-Length."
    if int(headers.get("content-length", 0)) > LARGEST_BODY:
        return 413, f"The request is larger than {LARGEST_BODY >> 20} MB. Send it in parts."
    return None


def _is_our_host(header: str, settings: ConsoleSettings) -> bool:
    """DNS rebinding needs a name that a stranger controls, so every IP address is safe."""
    if not (parts := _HOST.fullmatch(header.lower())):
        return False
    host = parts["address"] or parts["name"]
    try:
        ip_address(host)
    except ValueError:
        return host in settings.host_names
    return True


def _is_cross_site(request: Request, settings: ConsoleSettings) -> bool:
    """Browsers send at least one of these two headers with every action. Scripts send neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    if origin is None or (settings.url and origin == settings.origin):
        return False
    return origin.partition("://")[2] != request.headers["host"]
