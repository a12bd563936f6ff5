"""`redlet serve`."""

from __future__ import annotations

import argparse
import signal
import sys
import time
from contextlib import suppress

from redlet import _native
from redlet.cli.options import make_engine
from redlet.cli.pasted import InputError
from redlet.cli.saving import saved_afterwards
from redlet.engine import Server, __version__
from redlet.topology import Servers, Target

_SECONDS_BETWEEN_LOOKS = 0.1
_LOOPBACK = "127.0.0.1"
_EVERY_ADDRESS = {"*": "0.0.0.0", "::*": "::"}


def serve(given: argparse.Namespace) -> None:
    """Returns after SIGTERM, Ctrl-C or SHUTDOWN."""
    if given.requirepass is not None:
        given.config.append(("requirepass", given.requirepass))
    if given.file is not None:
        given.config.insert(0, ("include", given.file))
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        engine = make_engine(given)
        with (
            saved_afterwards(engine, given.save),
            listen(engine, *_addresses(engine, given)) as server,
            suppress(KeyboardInterrupt),
        ):
            also = f" and unix://{server.unix_socket}" if server.port and server.unix_socket else ""
            if isinstance(server, Servers):
                also = f"; its nodes have the ports {', '.join(map(str, server.ports))}"
            print(f"redlet {__version__} (Redis {engine.version}) is ready at {server.url}{also}", flush=True)
            while not all(_native.is_shut_down(each) for each in engine._engines()):
                time.sleep(_SECONDS_BETWEEN_LOOKS)


def _addresses(engine: Target, given: argparse.Namespace) -> tuple[int | None, str, str | None]:
    """The port, the address and the Unix socket: those of the options, or else those of the settings."""
    port = given.port
    if port is None and (given.file or not given.unixsocket):
        # In a redis.conf, 0 is no port.
        port = int(engine._setting("port")) or None
    return (
        port,
        given.bind or _bound_address(engine),
        given.unixsocket or engine._setting("unixsocket") or None,
    )


def _bound_address(engine: Target) -> str:
    """The first address of `bind`. Redis's default, which is every address, is loopback here."""
    setting = engine._setting("bind")
    if setting in ("", "* -::*"):
        return _LOOPBACK
    first = setting.split()[0].removeprefix("-")
    first = _EVERY_ADDRESS.get(first, first)
    if first in _EVERY_ADDRESS.values() and not engine._requires_password():
        print(f"redlet: with no password, bind {first} is narrowed to {_LOOPBACK}", file=sys.stderr)
        return _LOOPBACK
    return first


def listen(
    engine: Target, port: int | None, bind: str = _LOOPBACK, path: str | None = None
) -> Server | Servers:
    """`engine.serve`, with errors that name the address."""
    try:
        return engine.serve(port, bind=bind, unix_socket=path)
    except ValueError as error:
        raise InputError(str(error).replace("set requirepass", "give --requirepass")) from None
    except OSError as error:
        places = filter(None, [None if port is None else f"{bind}:{port}", path])
        raise OSError(f"cannot listen on {' and '.join(places)}: {error.strerror or error}") from None
