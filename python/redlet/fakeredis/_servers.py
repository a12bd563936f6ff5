"""fakeredis's servers, and its rules for which clients share one."""

from __future__ import annotations

import re
import threading
import uuid
import weakref
from contextlib import ExitStack
from functools import cache
from typing import Any, ClassVar

from redlet import _native
from redlet.engine import Engine, Server

Version = tuple[int, ...] | float | str

LATEST: Version = 8
_VERSION = re.compile(r"(\d+(?:\.\d+)*)(?:-[\w.]+)?")
_LUA_LIBRARIES = frozenset({"bit", "cjson", "cmsgpack", "struct"})


@cache
def _numbers(version: Version) -> tuple[int, ...]:
    found = _VERSION.fullmatch(".".join(map(str, version)) if isinstance(version, tuple) else str(version))
    if not found:
        raise ValueError(f"Unsupported version: {version!r}")
    return tuple(map(int, found[1].split(".")))


@cache
def _release(version: Version, server_type: str) -> str | None:
    """fakeredis refuses few commands by version, so a bare 7 is the last release of that series."""
    numbers = _numbers(version)
    if server_type == "valkey":
        return None
    if server_type != "redis":
        raise ValueError(f"Unsupported server type: {server_type}; redlet answers as Redis does")
    series = [release for release in _native.RELEASES if _numbers(release)[: len(numbers)] == numbers]
    return series[-1] if series else ".".join(map(str, numbers))


class FakeServer(Engine):
    """An `Engine` that takes fakeredis's arguments, and has its `connected` switch."""

    # The servers of clients that name an address. Suites clear this between tests, by this name.
    _servers_map: ClassVar[dict[str, FakeServer]] = {}
    _outage: ExitStack | None = None
    server_type: str

    def __new__(
        cls, version: Version = LATEST, server_type: str = "redis", config: Any = None, **options: Any
    ) -> FakeServer:
        server = super().__new__(cls, _release(version, server_type), config=config, **options)
        server.server_type = server_type
        return server

    @classmethod
    def get_server(cls, key: str, version: Version, server_type: str) -> FakeServer:
        """The server of this name, made on first use."""
        return cls._servers_map.get(key) or cls._servers_map.setdefault(key, cls(version, server_type))

    @property
    def connected(self) -> bool:
        """While it is False, the engine is `offline`."""
        return self._outage is None

    @connected.setter
    def connected(self, connected: bool) -> None:
        if connected and self._outage is not None:
            self._outage.close()
            self._outage = None
        elif not connected and self._outage is None:
            self._outage = ExitStack()
            self._outage.enter_context(self.offline())


# The servers of clients that name no address, by a made-up host. They last as long as their clients.
_unnamed: weakref.WeakValueDictionary[str, Engine] = weakref.WeakValueDictionary()


def made_up_host(server: Engine) -> str:
    """A host that leads to this server, for code that makes a client from another's address."""
    _unnamed[host := uuid.uuid4().hex] = server
    return host


def take_server(options: dict[str, Any], *, always_shared: bool) -> Engine:
    """Takes fakeredis's own options out of a client's or a connection's, and returns the server they mean."""
    server, engine = options.pop("server", None), options.pop("engine", None)
    version, server_type = options.pop("version", LATEST), options.pop("server_type", "redis")
    connected = options.pop("connected", None)
    options.pop("client_class", None)
    if unknown := set(options.pop("lua_modules", None) or ()) - _LUA_LIBRARIES:
        raise ValueError(f"Redis has no Lua module {min(unknown)}, only {', '.join(sorted(_LUA_LIBRARIES))}")
    if given := server or engine:
        if not isinstance(given, Engine):
            raise TypeError(f"server must be a FakeServer from redlet.fakeredis, not {given!r}")
        return given
    if "host" in options and (unnamed := _unnamed.get(options["host"])):
        return unnamed
    address = options.get("path") or options.get("unix_socket_path")
    if address or always_shared or "host" in options:
        address = address or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"
        found = FakeServer.get_server(
            f"{address}:{server_type}:v{_numbers(version)[0]}", version, server_type
        )
    else:
        found = FakeServer(version, server_type)
    if connected is not None:
        found.connected = connected
    return found


class TcpFakeServer:
    """`Engine.serve` with the methods of a socketserver. It answers from the moment that it listens."""

    def __init__(
        self,
        server_address: tuple[str, int],
        bind_and_activate: bool = True,
        server_type: str = "redis",
        server_version: Version = LATEST,
    ) -> None:
        self.fake_server = FakeServer(server_version, server_type)
        self.server_address = server_address
        self._server: Server | None = None
        self._stopped = threading.Event()
        if bind_and_activate:
            self.server_bind()

    def server_bind(self) -> None:
        if self._server is None:
            host, port = self.server_address
            self._server = self.fake_server.serve(port, bind=host)
            self.server_address = self._server.host, self._server.port or 0

    server_activate = server_bind

    def serve_forever(self, poll_interval: float = 0.5) -> None:
        """Returns after `shutdown` or `server_close`."""
        while not self._stopped.wait(poll_interval):
            pass

    def shutdown(self) -> None:
        self._stopped.set()
        if self._server is not None:
            self._server.close()

    server_close = shutdown

    def __enter__(self) -> TcpFakeServer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.server_close()
