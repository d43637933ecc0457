"""The API's routes, the guard that keeps other web sites away, and serving them until Ctrl-C.

The routes are under /api. They serve the page, and are not a stable interface. A POST carries a
game, as a `GameRequest` of messages.py, unless it is a file.

    Route               Also takes      Gives
    GET games                           the games on offer, with their opponents and those absent
    POST view           names, movers   the position, legal moves, rules, sentences and last move
    POST summary                        the game's title and result, for a list of games
    POST reply          opponent        an action, and a comment if time ran out
    POST hint                           each move's value
    POST write-record   tags, comments  OGN text
    POST read-records   only a file     its games, and any warnings

Status 202, with `waiting`, means "ask again". A refusal has an `error`. A request picks an opponent
from the list made at start-up, so it cannot name a file or a command.

The page is the files in static/, with no build step. Its content security policy allows nothing
from elsewhere.
"""

import dataclasses
import ipaddress
import mimetypes
import os
import re
import socket
import sys
import webbrowser
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import closing
from pathlib import Path
from threading import Thread
from typing import TypeVar

import uvicorn
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oware_agents.exact import build_table, hint, table_would_help
from oware_cli.clock import CLOCK
from oware_cli.rulebook import title
from oware_cli.server.messages import (
    GameRequest,
    Json,
    RecordRequest,
    ReplyRequest,
    ViewRequest,
    game_view,
    hint_view,
    read_records,
    summary,
    write_record,
)
from oware_cli.server.opponents import (
    WARM_UP_SECONDS,
    AgentError,
    NotYetError,
    Opponent,
    Roster,
    Thinker,
    reply,
)
from oware_env import Game
from oware_env._support.checks import shown
from oware_env._support.threads import using_threads
from oware_env.kernels.history import ends_on_repetition
from oware_env.records import Record

M = TypeVar("M", bound=BaseModel)

MOST_BYTES = 1_000_000
_HINT_SECONDS = 1.5


def build_app(
    roster: Roster, thinker: Thinker, hosts: Collection[str] = (), any_address: bool = False
) -> Starlette:
    # Windows may call scripts plain text, and browsers then refuse to run them.
    mimetypes.add_type("text/javascript", ".js")
    api = _Api(roster, thinker)
    routes = [
        _route("GET", "/games", api.games),
        _route("POST", "/view", api.view),
        _route("POST", "/summary", api.summary),
        _route("POST", "/reply", api.reply),
        _route("POST", "/hint", api.hint),
        _route("POST", "/write-record", api.write_record),
        _route("POST", "/read-records", api.read_records),
    ]
    page = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    return Starlette(
        routes=[Mount("/api", routes=routes), Mount("/", page)],
        middleware=[Middleware(Guard, hosts, any_address)],
        exception_handlers=dict.fromkeys(
            (HTTPException, ValueError, NotYetError, AgentError, Exception), _explain
        ),
    )


@dataclasses.dataclass(frozen=True)
class _Api:
    roster: Roster
    thinker: Thinker

    async def games(self, _request: Request) -> Json:
        games = [
            {
                "game": str(game),
                "title": title(game),
                "end_on_repetition": ends_on_repetition(game.rules),
                **self._menu(game),
            }
            for game in self.roster.games
        ]
        return {"games": games, "most_bytes": MOST_BYTES}

    async def view(self, request: Request) -> Json:
        asked = await _read(request, ViewRequest)
        view = await run_in_threadpool(lambda: game_view(asked.record(), asked.names, asked.movers))
        game = asked.rules()
        return view | self._menu(game) | {"next_game": str(self.roster.nearest(game))}

    async def summary(self, request: Request) -> Json:
        asked = await _read(request, GameRequest)
        return await run_in_threadpool(lambda: summary(asked.record()))

    async def reply(self, request: Request) -> Json:
        asked = await _read(request, ReplyRequest)
        opponent = self.roster.opponent(asked.rules(), asked.opponent)
        states = await run_in_threadpool(asked.live_states)
        answer = await reply(
            opponent, states, self.thinker, request.is_disconnected, asked.end_on_repetition
        )
        return dataclasses.asdict(answer)

    async def hint(self, request: Request) -> Json:
        asked = await _read(request, GameRequest)
        states = await run_in_threadpool(asked.live_states)
        state, history = states[-1], states if asked.end_on_repetition else None
        not_yet = "Hints are getting ready. The first time, this can take a minute."
        await self.thinker.prepared(
            (hint, state.game), lambda: hint(state, WARM_UP_SECONDS), not_yet
        )
        seconds, before = min(_HINT_SECONDS, self.thinker.seconds), CLOCK.compilations
        try:
            found = await self.thinker.think(
                lambda: hint(state, seconds, history), request.is_disconnected
            )
        except TimeoutError:
            raise HTTPException(503, "The hint took too long. Ask again.") from None
        if CLOCK.compilations != before:  # A hint times itself, so compiling used up its time.
            raise NotYetError(not_yet)
        if not found.exact and state.game in self.roster.games and table_would_help(state):
            self.thinker.begin((build_table, state.game), lambda: build_table(state.game))
        return hint_view(state, found)

    async def write_record(self, request: Request) -> Json:
        return await run_in_threadpool(write_record, await _read(request, RecordRequest))

    async def read_records(self, request: Request) -> Json:
        body = await _read_body(request, "application/octet-stream")
        return await run_in_threadpool(read_records, body)

    def _menu(self, game: Game) -> Json:
        def entry(opponent: Opponent) -> Json:
            return {"name": opponent.name, "label": opponent.label, "group": opponent.group}

        return {
            "opponents": [entry(opponent) for opponent in self.roster.opponents(game)],
            "absent": [entry(o) | {"reason": reason} for o, reason in self.roster.absent(game)],
        }


def _route(method: str, path: str, handler: Callable[[Request], Awaitable[Json]]) -> Route:
    async def endpoint(request: Request) -> JSONResponse:
        return JSONResponse(await handler(request))

    return Route(path, endpoint, methods=[method])


async def _read(request: Request, model: type[M]) -> M:
    try:
        return model.model_validate_json(await _read_body(request, "application/json"))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))[:100] or "the request"
        raise ValueError(f"{where}: {first['msg']}") from None


async def _explain(_request: Request, error: Exception) -> JSONResponse:
    match error:
        case NotYetError():
            return JSONResponse({"waiting": str(error)}, 202)
        case HTTPException():
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        case ValueError():
            return JSONResponse({"error": str(error)}, 422)
        case AgentError():
            return JSONResponse({"error": str(error)}, 502)
    return JSONResponse({"error": f"The server failed: {error!r}"}, 500)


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


async def _read_body(request: Request, media_type: str) -> bytes:
    # Another site's page cannot send our media types without a preflight, which we never grant.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
        raise HTTPException(415, f"the Content-Type must be {media_type}")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise HTTPException(413, f"it is too large: the limit is {MOST_BYTES:,} bytes")
    return bytes(body)


def serve(
    games: Sequence[Game],
    agents: Sequence[str],
    *,
    encoding: str,
    mask_in_observation: bool,
    threads: int | None,
    host: str,
    port: int,
    allowed_hosts: Sequence[str],
    seconds: float,
    open_page: bool,
) -> None:
    thinker = Thinker(seconds)
    with (
        using_threads(threads),
        listen(host, port) as listener,
        closing(Roster(games, agents, encoding, mask_in_observation)) as roster,
    ):
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        app = build_app(roster, thinker, [host, *allowed_hosts], not address.is_loopback)
        Record(games[0], [0]).states()  # Compile the rules before anyone is waiting.
        name = f"[{host}]" if ":" in host else host
        if address.is_unspecified:
            name = "localhost"
        url = f"http://{name}:{port}/"
        print(f"Play at {url} (Ctrl-C stops the server)", flush=True)
        if not address.is_loopback:
            print("Anyone who can reach this port can play: there is no login.", flush=True)
        if open_page:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()
        config = uvicorn.Config(app, log_level="critical", ws="none", timeout_graceful_shutdown=0)
        server = uvicorn.Server(config)
        try:
            server.run([listener])
        except (KeyboardInterrupt, SystemExit):  # The second is how SIGTERM and SIGHUP arrive.
            if not server.started:
                raise
    if thinker.preparing:
        # Python would wait for a table to be finished. Tables are safe against a kill.
        sys.stderr.flush()
        os._exit(0)


def listen(host: str, port: int) -> socket.socket:
    """Bound here and not by uvicorn, for a one-line error and to learn which port 0 became."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise OSError(
            f"cannot listen on {host}, port {port}: {reason}; choose another --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
