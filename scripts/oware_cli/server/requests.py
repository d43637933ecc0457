"""What the page may send, and the guard that keeps other web sites away.

A request carries the whole game, so the server keeps none.
"""

import ipaddress
import re
from collections.abc import Collection
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oware_env import Game, State, make_game
from oware_env._support.checks import shown
from oware_env.records import Record

MOST_BYTES = 1_000_000
MOST_MOVES = 5000  # Three times the longest game that the default quiet limit allows.

Short = Annotated[str, Field(max_length=100)]


class GameRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    game: Short
    start: Short | None = None
    moves: Annotated[list[int], Field(max_length=MOST_MOVES, fail_fast=True)] = []
    end_on_repetition: bool = False

    def rules(self) -> Game:
        return make_game(self.game)

    def record(
        self, tags: dict[str, str] | None = None, comments: dict[int, str] | None = None
    ) -> Record:
        game = self.rules()
        start = None if self.start is None else game.position(self.start)
        return Record(
            game, self.moves, start, tags, comments, end_on_repetition=self.end_on_repetition
        )

    def live_states(self) -> list[State]:
        """The game so far, if there is a move to choose at its end."""
        states = self.record().states()
        if states[-1].over:
            raise ValueError(f"there is no move to choose: the game is over in {states[-1]}")
        return states


class ViewRequest(GameRequest):
    names: tuple[Short, Short] = ("South", "North")
    movers: Annotated[list[Short], Field(max_length=MOST_MOVES, fail_fast=True)] = []


class ReplyRequest(GameRequest):
    opponent: str


class RecordRequest(GameRequest):
    tags: dict[str, str] = {}
    comments: dict[int, str] = {}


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
