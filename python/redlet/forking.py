"""Lets a forked child reach its parent's engines.

Each fork gets a socket pair, called its line. To connect, the child makes another pair and passes one end
down the line, and the parent serves that end. No socket has a name, so no other process can open one and
there is nothing to remove. The parent's side ends when the child and its descendants have exited.
"""

from __future__ import annotations

import os
import socket
import struct
import threading
from contextlib import suppress
from typing import Any

from redlet import _host_time, _native

# The serial number of an engine, and whether the connection may give any password.
_REQUEST = struct.Struct("=Q?")

_Engines = dict[int, _native.Engine]

# By forking thread: the engines that the child will inherit, the parent's end of the line and the child's.
_forks: dict[int, tuple[_Engines, socket.socket, socket.socket]] = {}
_lines_to_children: set[socket.socket] = set()
# The engines are held because freeing a copy that was made in the middle of a command is not safe.
_inherited: dict[int, tuple[_native.Engine, socket.socket]] = {}


class _Socket(socket.socket):
    def getpeername(self) -> tuple[str, int]:
        """Told of no peer, redis-py would look up the connection's host, which means nothing here."""
        return "127.0.0.1", 6379


def connect(engine: _native.Engine, any_password: bool, timeout: float | None) -> socket.socket:
    """A socket to the process that made this engine."""
    plain, theirs = socket.socketpair()
    ours = _Socket(fileno=plain.detach())
    with theirs:
        try:
            _, line = _inherited[engine._serial]
            socket.send_fds(line, [_REQUEST.pack(engine._serial, any_password)], [theirs.fileno()])
        except (KeyError, OSError):
            ours.close()
            raise ConnectionRefusedError(
                111, "The process that made this redlet engine is out of reach"
            ) from None
    ours.settimeout(timeout)
    return ours


async def connect_streams(engine: _native.Engine, any_password: bool) -> tuple[Any, Any]:
    import asyncio

    return await asyncio.open_connection(sock=connect(engine, any_password, 0))


def _before_fork() -> None:
    if engines := {engine._serial: engine for engine in _native.live_engines()}:
        ends = socket.socketpair()
        for end in ends:
            # socket.setdefaulttimeout must not cut off a child that is quiet for a while.
            end.setblocking(True)
        _lines_to_children.add(ends[0])
        _forks[threading.get_ident()] = engines, *ends


def _in_parent() -> None:
    if fork := _forks.pop(threading.get_ident(), None):
        engines, line, childs_end = fork
        childs_end.close()
        threading.Thread(target=_answer, args=(line, engines), name="redlet-fork", daemon=True).start()


def _in_child() -> None:
    if fork := _forks.pop(threading.get_ident(), None):
        engines, _, line = fork
        _inherited.update({serial: (engine, line) for serial, engine in engines.items()})
    # With these left open, a line would never reach its end.
    for end in (*_lines_to_children, *(childs_end for _, _, childs_end in _forks.values())):
        end.close()
    _lines_to_children.clear()
    _forks.clear()


def _answer(line: socket.socket, engines: _Engines) -> None:
    servers: dict[int, Any] = {}
    try:
        while request := _next_request(line):
            serial, any_password, connections = request
            for connection in connections:
                # Short of threads or descriptors, the child sees its connection closed and may try again.
                with connection, suppress(OSError):
                    if serial not in servers:
                        servers[serial] = _native.ChildServer(engines[serial], _host_time.may_be_pretended())
                    servers[serial].adopt(connection.detach(), any_password)
    finally:
        _lines_to_children.discard(line)
        line.close()


def _next_request(line: socket.socket) -> tuple[int, bool, list[socket.socket]] | None:
    try:
        request, descriptors, _, _ = socket.recv_fds(line, _REQUEST.size, 1)
    except OSError:
        return None
    connections = [socket.socket(fileno=descriptor) for descriptor in descriptors]
    for connection in connections:
        connection.set_inheritable(False)
    if not request:
        return None
    serial, any_password = _REQUEST.unpack(request)
    return serial, any_password, connections


if hasattr(os, "register_at_fork"):
    _native.count_forks()
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
