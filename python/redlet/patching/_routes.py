"""Where an address leads under a patch, and which patch is in force."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from redlet.engine import Engine, Server
from redlet.patching._newcomers import Newcomers
from redlet.topology import Topology

ANY_OTHER = "*"
_DEFAULT_PORT = 6379
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EVERY_INTERFACE = ("0.0.0.0", "::")
_PATH = re.compile(r"\.{0,2}/.*|[^:]*\.sock")

#: The servers that were opened under a patch, whose addresses lead to them under any.
served = Newcomers(lambda: Server._all)


class PatchEnded(ConnectionRefusedError):
    """Keeps from a real server what began under a patch."""

    def __init__(self, what: str) -> None:
        text = f"{what} began under redlet.patch, which has ended, so it may not go on to a real server"
        super().__init__(errno.ECONNREFUSED, text)


class Routes:
    def __init__(self, target: Any) -> None:
        if not isinstance(target, Mapping):
            if not _is_target(target):
                kind = type(target).__name__
                raise TypeError(
                    f"patch takes a redlet.Engine or a mapping of addresses to engines, not {kind}"
                )
            target = {ANY_OTHER: target}
        self._by_address: dict[str, Any] = {}
        for text, there in target.items():
            if there is not None and not _is_target(there):
                raise TypeError(f"{text!r} must map to a redlet.Engine or None, not {type(there).__name__}")
            if self._by_address.setdefault(text if text == ANY_OTHER else _parse(text), there) is not there:
                raise ValueError(f"{text!r} is an address that the mapping has given to another engine")
        # A client that has found one node is told the addresses of the others.
        for there in target.values():
            for node in there._engines() if isinstance(there, Topology) else ():
                self._by_address.setdefault(node.address, there)

    def engine_at(self, address: str) -> Engine | None:
        """None for the address of one of our own servers, to which a connection goes as it would anyway."""
        if address not in self._by_address:
            own = [server for server in served.all() if address in _addresses_of(server)]
            if any(not server._is_closed for server in own):
                return None
            if own:
                raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
        target = self._by_address.get(address, self._by_address.get(ANY_OTHER))
        if target is None:
            known = ", ".join(name for name, there in self._by_address.items() if there is not None)
            reason = f"Connection refused: redlet.patch has engines for {known or 'no address'}"
            raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused" if "*" in known else reason)
        engine: Engine = target._engine_at(address)
        return engine

    def leads(self, address: str, engine: Engine) -> bool:
        try:
            return self.engine_at(address) is engine
        except ConnectionRefusedError:
            return False

    def engines(self) -> Iterator[Engine]:
        return (
            engine
            for target in self._by_address.values()
            if target is not None
            for engine in target._engines()
        )


def _is_target(target: object) -> bool:
    return hasattr(type(target), "_engine_at")


#: The innermost patch is last.
active: list[Routes] = []
#: That one or None, in a dict because that is what the fast path can watch.
in_force: dict[str, Routes | None] = {"routes": None}


def is_reachable(engine: Engine) -> bool:
    return any(engine is each for routes in active for each in routes.engines())


def address_of(connection: Any) -> str:
    if path := getattr(connection, "path", None):
        return os.path.abspath(os.fsdecode(path))
    return tcp_address(str(getattr(connection, "host", "")), getattr(connection, "port", _DEFAULT_PORT))


def _addresses_of(server: Server) -> list[str | None]:
    hosts = [server.host, *["localhost"] * (server.host in _EVERY_INTERFACE)]
    return [server.unix_socket, *(tcp_address(host, server.port) for host in hosts if server.port)]


def tcp_address(host: str, port: int) -> str:
    return f"{'localhost' if host.lower() in _LOOPBACK else host.lower()}:{port}"


def _parse(text: object) -> str:
    if isinstance(text, os.PathLike) or (isinstance(text, str) and _PATH.fullmatch(text)):
        return os.path.abspath(text)
    if text in _LOOPBACK:
        return tcp_address(str(text), _DEFAULT_PORT)
    wrong = ValueError(f"{text!r} is not an address: write 'host:port', a URL or the path of a socket")
    if not isinstance(text, str) or text != text.strip():
        raise wrong
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        port = _DEFAULT_PORT if url.port is None else url.port
    except ValueError:
        raise wrong from None
    if url.scheme == "unix":
        return os.path.abspath(unquote(url.path))
    if not url.hostname:
        raise wrong
    return tcp_address(url.hostname, port)
