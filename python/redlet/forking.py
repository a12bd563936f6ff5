"""Lets a forked child reach its parent's engines.

Each fork gets a socket pair, called its line. To connect, the child makes another pair and passes one end
down the line, and the parent serves that end. No socket has a name, so no other process can open one and
there is nothing to remove. The parent's side ends when the child and its descendants have exited.

The sockets are `_socket`'s, which neither gevent nor pytest-socket replaces.
"""

from __future__ import annotations

import _socket
import errno
import os
import struct
from _thread import get_ident
from contextlib import suppress
from typing import NamedTuple

from redlet import _host_time, _native
from redlet._host import HOST

_Engines = dict[int, _native.Engine]


class _Line(NamedTuple):
    """The child's end. Nothing owns it, because the child may close it and give its number to a file."""

    number: int
    identity: os.stat_result

    def send(self, connection: _socket.socket) -> None:
        if not os.path.samestat(os.fstat(self.number), self.identity):
            raise OSError(errno.EBADF, "the line has been closed")
        line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, self.number)
        try:
            line.setblocking(True)
            line.sendmsg(
                [b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", connection.fileno()))]
            )
        finally:
            line.detach()


# By forking thread: the engines that the child will inherit, the parent's end of the line and the child's.
_forks: dict[int, tuple[_Engines, int, int]] = {}
_lines_to_children: set[int] = set()
# The engines are held because freeing a copy that was made in the middle of a command is not safe.
_inherited: dict[int, tuple[_native.Engine, _Line]] = {}


def connect(engine: _native.Engine, any_password: bool) -> _socket.socket:
    """A socket to the process that made this engine."""
    ours, theirs = _socket.socketpair()
    try:
        ours.sendall(b"%d %d\n" % (engine._serial, any_password))
        _inherited[engine._serial][1].send(theirs)
    except (KeyError, OSError):
        ours.close()
        raise ConnectionRefusedError(
            errno.ECONNREFUSED, "The process that made this redlet engine is out of reach"
        ) from None
    finally:
        theirs.close()
    return ours


class _Child:
    """The parent's side of a line."""

    def __init__(self, line: int, engines: _Engines) -> None:
        self._line, self._engines = line, engines
        self._servers: dict[int, _native.ChildServer] = {}

    def answer(self, request: bytes, connection: int) -> None:
        serial, any_password = map(int, request.split())
        # Short of threads or descriptors, the child sees its connection closed and may try again.
        with suppress(OSError):
            if serial not in self._servers:
                self._servers[serial] = _native.ChildServer(
                    self._engines[serial], _host_time.may_be_pretended()
                )
            self._servers[serial].adopt(connection, bool(any_password))

    def close(self) -> None:
        _lines_to_children.discard(self._line)
        os.close(self._line)


def _before_fork() -> None:
    if engines := {engine._serial: engine for engine in _native.live_engines(HOST)}:
        parents_end, childs_end = (end.detach() for end in _socket.socketpair())
        # socket.setdefaulttimeout must not cut off a child that is quiet for a while.
        os.set_blocking(parents_end, True)
        _lines_to_children.add(parents_end)
        _forks[get_ident()] = engines, parents_end, childs_end


def _in_parent() -> None:
    if fork := _forks.pop(get_ident(), None):
        engines, line, childs_end = fork
        os.close(childs_end)
        _native.answer_line(line, _Child(line, engines))


def _in_child() -> None:
    if fork := _forks.pop(get_ident(), None):
        engines, _, end = fork
        _inherited.update({serial: (engine, _Line(end, os.fstat(end))) for serial, engine in engines.items()})
    # With these left open, a line would never reach its end.
    for end in (*_lines_to_children, *(childs_end for _, _, childs_end in _forks.values())):
        os.close(end)
    _lines_to_children.clear()
    _forks.clear()


def serve_children() -> None:
    if hasattr(os, "register_at_fork"):
        _native.count_forks()
        os.register_at_fork(before=_native.pause_attaching, after_in_parent=_native.resume_attaching)
        os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
