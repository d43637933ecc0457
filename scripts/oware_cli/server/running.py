"""Listening on a socket until Ctrl-C or a signal to end."""

import ipaddress
import os
import socket
import sys
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from threading import Thread

import uvicorn

from oware_cli.server.app import build_app
from oware_cli.server.roster import Roster
from oware_cli.server.thinking import Thinker
from oware_env import Game
from oware_env._support.threads import using_threads
from oware_env.records import Record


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
        name = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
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
