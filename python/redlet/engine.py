"""An engine, which is one Redis, and the server that lets other programs reach it."""

from __future__ import annotations

import atexit
import ipaddress
import os
from typing import Any, ClassVar, NoReturn
from weakref import WeakSet

from redlet import _files, _host_time, _native, forking
from redlet._host import HOST
from redlet.controls import Controls

__version__ = _native.VERSION

forking.serve_children()

NOT_PICKLABLE = (
    "a redlet {} lives in this process and cannot be pickled; "
    "call engine.serve() and connect to its url from the other process"
)


class Engine(Controls):
    """One Redis: its data, its scripts and its connections. Clients share data by sharing an engine.

    `version` (by default 8.8) refuses what that release lacks, `cluster_rules` what a cluster may refuse.
    `seed` fixes every random choice. `config` is the path of a redis.conf, or a dict of its settings.
    `modules` says whether it has JSON, search and Redis's other modules; by default it does from 8.0 on.
    """

    _host = HOST

    def serve(
        self,
        port: int | None = 0,
        *,
        bind: str = "127.0.0.1",
        unix_socket: str | os.PathLike[str] | None = None,
    ) -> Server:
        """Serves RESP2 and RESP3 until the server is closed. Port 0 picks a free port; None opens none."""
        return Server(self, port, bind, unix_socket)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the data and functions as an RDB file. If that fails, an earlier file stays whole."""
        _files.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> Engine:
        """A new engine, made with `options`, that holds the contents of an RDB file."""
        engine = cls(**options)
        _files.load(engine, path)
        return engine

    # What `patch` asks of any target.

    def _engine_at(self, address: str) -> Engine:
        return self

    def _engines(self) -> list[Engine]:
        return [self]

    def _primaries(self) -> list[Engine]:
        return [self]

    def __repr__(self) -> str:
        return f"<redlet.Engine {self.version} at {id(self):#x}>"

    # Frameworks copy their settings, and the copy must reach the same data.
    def __copy__(self) -> Engine:
        return self

    def __deepcopy__(self, memo: object) -> Engine:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(NOT_PICKLABLE.format("engine"))


class Server:
    """An engine's listening sockets, with one thread. It runs until it is closed or the program ends."""

    _all: ClassVar[WeakSet[Server]] = WeakSet()
    _is_closed = False

    def __init__(
        self, engine: Engine, port: int | None, bind: str, unix_socket: str | os.PathLike[str] | None
    ) -> None:
        address = ipaddress.ip_address("127.0.0.1" if bind == "localhost" else bind)
        if port is None and unix_socket is None:
            raise ValueError("a server needs a port or a Unix socket")
        if not isinstance(port, int | None):
            raise TypeError(f"port must be a whole number, not {port!r}")
        if port is not None and not 0 <= port <= 65535:
            raise ValueError(f"port must be from 0 to 65535, not {port}")
        if not address.is_loopback and not engine._requires_password():
            raise ValueError(f"{bind} can be reached from other machines, so set requirepass to serve on it")
        self.engine = engine
        self.host = str(address)
        self.unix_socket = None if unix_socket is None else os.path.abspath(unix_socket)
        tcp = None if port is None else (address, port)
        self._running = _native.Server(engine, tcp, self.unix_socket, _host_time.may_be_pretended())
        self.port = self._running.port
        atexit.register(self.close)
        Server._all.add(self)

    @property
    def url(self) -> str:
        """The address as `redis.Redis.from_url` takes it."""
        if self.port is None:
            return f"unix://{self.unix_socket}"
        return (
            f"redis://[{self.host}]:{self.port}" if ":" in self.host else f"redis://{self.host}:{self.port}"
        )

    def close(self) -> None:
        """Closes the server's connections and ends its thread. The engine lives on."""
        atexit.unregister(self.close)
        self._is_closed = True
        self._running.close()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<redlet.Server {self.url}>"
