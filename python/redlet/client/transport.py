"""What a redis-py connection gets in place of a socket: a link, or a socket to another process."""

from __future__ import annotations

import _socket
import asyncio
import socket
from functools import cache
from numbers import Real
from typing import Any

from redlet import forking
from redlet._native import Engine, Link
from redlet.client import private, review
from redlet.client.socket import PEER, Socket
from redlet.client.stream import Stream
from redlet.client.waiting import among_greenlets

# About as many turns of the event loop as asyncio takes on loopback.
_TURNS_TO_CONNECT = 8


class Transport:
    """A base for an engine that is reached in a way of its own."""

    def _open_socket(self, connection: Any, any_password: bool) -> Any:
        raise NotImplementedError

    async def _open_streams(self, connection: Any, any_password: bool) -> tuple[Any, Any]:
        raise NotImplementedError


def check_timeouts(connection: Any) -> None:
    """Refuses what a real socket would, such as a text that came straight from the environment."""
    for name in "socket_timeout", "socket_connect_timeout":
        seconds = getattr(connection, name)
        if seconds is not None and not isinstance(seconds, Real):
            raise TypeError(f"{name} must be a number of seconds, not {seconds!r}")
        if seconds is not None and not float(seconds) >= 0:
            raise ValueError(f"{name} must be at least 0, not {seconds!r}")


def open_link(engine: Engine, connection: Any, any_password: bool) -> Link:
    check_timeouts(connection)
    link = Link(engine, connection.socket_timeout)
    if any_password:
        link.accept_any_password()
    return link


def open_socket(engine: Engine | Transport, connection: Any, any_password: bool = False) -> Any:
    if isinstance(engine, Transport):
        return engine._open_socket(connection, any_password)
    if not engine._is_here:
        return as_socket(forking.connect(engine, any_password), connection.socket_timeout)
    return _wrap(open_link(engine, connection, any_password), connection)


async def open_streams(
    engine: Engine | Transport, connection: Any, any_password: bool = False
) -> tuple[Any, Any]:
    if isinstance(engine, Transport):
        return await engine._open_streams(connection, any_password)
    if not engine._is_here:
        return await as_streams(forking.connect(engine, any_password))
    for _ in range(_TURNS_TO_CONNECT):
        await asyncio.sleep(0)
    stream = _wrap(open_link(engine, connection, any_password), connection)
    return stream, stream


def attach(connection: Any, link: Link) -> None:
    """Makes a new connection use a link that has had its handshake."""
    private.attach(connection, link.gate or _wrap(link, connection))


def _wrap(link: Link, connection: Any) -> Socket | Stream:
    is_async = private.is_async(connection)
    # Nothing tells whether a greenlet is waiting for its turn, so they keep to the wire.
    if is_async or not among_greenlets():
        vars(connection)[review.LINK] = link
    return Stream(link, connection) if is_async else Socket(link, connection.socket_timeout)


def as_socket(connected: _socket.socket, timeout: float | None) -> Any:
    """A socket to another process, as redis-py wants one."""
    kind = _with_peer(socket.socket if among_greenlets() else _socket.socket)
    made = kind(connected.family, connected.type, 0, connected.detach())
    made.settimeout(timeout)
    return made


async def as_streams(connected: _socket.socket) -> tuple[Any, Any]:
    return await asyncio.open_connection(sock=as_socket(connected, 0))


@cache
def _with_peer(base: type) -> type:
    """Told of no peer, redis-py would look up the connection's host, which means nothing here."""
    return type("Socket", (base,), {"getpeername": lambda self: PEER})
