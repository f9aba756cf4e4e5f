"""Stands before every request: who may connect, from where, and what a page may load."""

import os
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit import config

from promptreg.store.people import SIGNED_IN_SECONDS, hashed, new_secret
from promptreg.ui.access import COOKIE, people, sign_in_is_on
from promptreg.ui.server import PUBLIC_URL_VARIABLE, is_loopback

_HEADERS = {
    # Whatever slips into a page cannot make the browser fetch anything from elsewhere.
    "Content-Security-Policy": "default-src 'self' data: blob:; script-src 'self' blob: 'unsafe-inline' 'wasm-unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; object-src 'none'; frame-ancestors 'none'; base-uri 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Downloads and uploads are plain HTTP, outside any page's own check.
_ROLES_FOR = {"/media/": ("viewer", "lead"), "/_stcore/upload_file": ("lead",)}


def _public() -> tuple[str, str | None]:
    url = urlsplit(os.environ.get(PUBLIC_URL_VARIABLE, ""))
    return url.scheme, url.hostname


def _is_ours(host: str) -> bool:
    """A name that an attacker controls can be pointed at this machine. A bare address cannot."""
    if is_loopback(host):
        return True
    if not sign_in_is_on():
        return False
    try:
        return bool(ip_address(host))
    except ValueError:
        return host in (
            _public()[1],
            str(config.get_option("server.address")).lower(),
            socket.gethostname().lower(),
        )


def _refusal(connection: HTTPConnection) -> str | None:
    host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
    try:
        name, origin_host = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
    except ValueError:
        return "The request's Host or Origin is malformed."
    if not _is_ours(name):
        return "This server does not answer to that host name. Behind a proxy, start it with --public-url."
    if origin is not None and origin_host.lower() != host.lower():
        return "Requests from other sites are refused."
    is_local = (
        connection.client
        and is_loopback(connection.client.host)
        and "x-forwarded-for" not in connection.headers
    )
    if not is_local and not sign_in_is_on():
        return "This dashboard has no sign-in, so it serves only its own machine."
    for path, roles in _ROLES_FOR.items():
        if path in connection.url.path and "/static/" not in connection.url.path[:8] and sign_in_is_on():
            user = people().signed_in(hashed(connection.cookies.get(COOKIE, "")))
            if user is None or user.role not in roles:
                return "Your role does not allow this."
    return None


def _cookie(secret: str, connection: HTTPConnection) -> str:
    secure = "; Secure" if "https" in (connection.url.scheme, _public()[0]) else ""
    return f"{COOKIE}={secret}; Path=/; Max-Age={12 * SIGNED_IN_SECONDS}; HttpOnly; SameSite=Lax{secure}"


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        if refusal := _refusal(connection):
            response = PlainTextResponse(refusal, 403) if scope["type"] == "http" else WebSocketClose(1008)
            await response(scope, receive, send)
            return

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if COOKIE not in connection.cookies and headers.get("content-type", "").startswith(
                    "text/html"
                ):
                    headers.append("Set-Cookie", _cookie(new_secret(), connection))
            await send(message)

        await self._app(scope, receive, with_headers)


def _sign_in(request: Request) -> Response:
    """Exchanges a personal link for a cookie, so that the link leaves the address bar."""
    user = people().with_link(request.query_params.get("token", ""))
    if user is None:
        return PlainTextResponse("This link is not valid, or was revoked. Ask your lead for a new one.", 403)
    secret = new_secret()
    people().sign_in(hashed(secret), user)
    return RedirectResponse("/", 303, {"Set-Cookie": _cookie(secret, request), "Cache-Control": "no-store"})


MIDDLEWARE = [Middleware(Guard)]
ROUTES = [Route("/signin", _sign_in)]
