"""What keeps other web sites away from the server, and their content out of the page."""

import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oware_cli.server.messages import MOST_BYTES
from oware_env._support.checks import shown

_HOST_HEADER = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d*)?", re.ASCII)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # After an upgrade, the page must match the server.
}


class Guard:
    """Refuses a request for an unknown host, which is what DNS rebinding sends.

    Starlette's own check wants every host listed, but a server on 0.0.0.0 does not know which
    address people will type. An address cannot be rebound, so `any_address` lets them all in.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str], any_address: bool) -> None:
        self._app = app
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        self._any_address = any_address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and not self._knows(
            host := Headers(scope=scope).get("host", "")
        ):
            problem = f"unknown host {shown(host)}: start the server with --allow-host to add it"
            app = JSONResponse({"error": problem}, 400)
        await app(scope, receive, send_with_headers)

    def _knows(self, header: str) -> bool:
        if not (parts := _HOST_HEADER.fullmatch(header.lower())):
            return False
        host = parts["v6"] or parts["name"]
        if host in self._hosts:
            return True
        try:
            return ipaddress.ip_address(host).is_loopback or self._any_address
        except ValueError:
            return False


async def read_body(request: Request, media_type: str) -> bytes:
    # Another site's page cannot send our media types without a preflight, which we never grant.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
        raise HTTPException(415, f"the Content-Type must be {media_type}")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise HTTPException(413, f"it is too large: the limit is {MOST_BYTES:,} bytes")
    return bytes(body)
