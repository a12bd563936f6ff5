"""`redlet serve`."""

from __future__ import annotations

import argparse
import signal
import time
from contextlib import suppress

from redlet import _native
from redlet.cli.options import DEFAULT_PORT, make_engine
from redlet.cli.pasted import InputError
from redlet.cli.saving import saved_afterwards
from redlet.engine import Engine, Server, __version__

_SECONDS_BETWEEN_LOOKS = 0.1


def serve(given: argparse.Namespace) -> None:
    """Returns after SIGTERM, Ctrl-C or SHUTDOWN."""
    if given.requirepass is not None:
        given.config.append(("requirepass", given.requirepass))
    port = DEFAULT_PORT if given.port is None and given.unixsocket is None else given.port
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        engine = make_engine(given)
        with (
            saved_afterwards(engine, given.save),
            listen(engine, port, given.bind, given.unixsocket) as server,
            suppress(KeyboardInterrupt),
        ):
            also = f" and unix://{server.unix_socket}" if server.port and server.unix_socket else ""
            print(f"redlet {__version__} (Redis {engine.version}) is ready at {server.url}{also}", flush=True)
            while not _native.is_shut_down(engine):
                time.sleep(_SECONDS_BETWEEN_LOOKS)


def listen(engine: Engine, port: int | None, bind: str = "127.0.0.1", path: str | None = None) -> Server:
    """`engine.serve`, with errors that name the address."""
    try:
        return engine.serve(port, bind=bind, unix_socket=path)
    except ValueError as error:
        raise InputError(str(error).replace("set requirepass", "give --requirepass")) from None
    except OSError as error:
        places = filter(None, [None if port is None else f"{bind}:{port}", path])
        raise OSError(f"cannot listen on {' and '.join(places)}: {error.strerror or error}") from None
