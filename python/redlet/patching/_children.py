"""Lets child interpreters follow this process's patch.

A child asks for each connection over a channel that only this user can reach. It names an address and is
answered with one line. After "engine", the socket leads there.
"""

from __future__ import annotations

import _socket
import errno
import functools
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from redlet import _host_time, _inherited, _native
from redlet._imports import Watcher
from redlet.client import transport
from redlet.engine import Engine
from redlet.patching import _channel
from redlet.patching._elsewhere import Elsewhere
from redlet.patching._routes import PatchEnded, Routes, in_force, is_reachable

_ENGINE, _DIRECT, _ELSEWHERE, _REFUSED, _ENDED = "engine", "direct", "elsewhere", "refused", "ended"


class _Door:
    """This process's side."""

    def __init__(self) -> None:
        self._servers: dict[Engine, _native.ChildServer] = {}
        self.channel = _channel.Channel(self)

    def answer(self, request: bytes, connection: int) -> None:
        if (address := self.channel.admit(request)) is None:
            return
        routes, engine = in_force["routes"], None
        try:
            if routes is None:
                raise PatchEnded("this process")
            engine = routes.engine_at(os.fsdecode(address))
            word = _DIRECT if engine is None else _ENGINE
            line = f"{_ELSEWHERE} {engine._url}" if isinstance(engine, Elsewhere) else word
            if line == _ENGINE and not (engine and engine._is_here):
                line = f"{_REFUSED} Connection refused"
        except ConnectionRefusedError as error:
            line = _ENDED if isinstance(error, PatchEnded) else f"{_REFUSED} {error.strerror}"
        # Short of threads or descriptors, the child sees its connection closed and may try again.
        with suppress(OSError):
            _channel.send(connection, os.fsencode(line) + b"\n")
            if engine and line == _ENGINE:
                if engine not in self._servers:
                    self._servers[engine] = _native.ChildServer(engine, _host_time.may_be_pretended())
                self._servers[engine].adopt(connection, True)
                self.close_stranded()

    def close_stranded(self) -> None:
        for engine in [engine for engine in list(self._servers) if not is_reachable(engine)]:
            if server := self._servers.pop(engine, None):
                server.stop()


class _Opened(transport.Transport):
    """A socket to which the parent has just said that it leads to an engine."""

    def __init__(self, connected: _socket.socket) -> None:
        self._connected = connected

    def _open_socket(self, connection: Any, any_password: bool) -> Any:
        return transport.as_socket(self._connected, connection.socket_timeout)

    async def _open_streams(self, connection: Any, any_password: bool) -> tuple[Any, Any]:
        return await transport.as_streams(self._connected)


class Inherited(Routes):
    """The patch of another process, which says where each connection leads. It never ends."""

    def __init__(self, path: str, forked_under: Routes | None = None) -> None:
        self.path, self._forked_under = path, forked_under

    def engine_at(self, address: str) -> Any:
        try:
            connected, line = _channel.ask(self.path, os.fsencode(address).replace(b"\n", b" "))
        except OSError as error:
            # A child that has become another user still has the sockets that it inherited.
            if isinstance(error, PermissionError) and self._forked_under:
                return self._forked_under.engine_at(address)
            raise PatchEnded("this process") from None
        word, _, rest = os.fsdecode(line).partition(" ")
        if word == _ENGINE:
            return _Opened(connected)
        connected.close()
        if word in (_DIRECT, _ELSEWHERE):
            return Elsewhere._at(rest) if rest else None
        raise (
            ConnectionRefusedError(errno.ECONNREFUSED, rest)
            if word == _REFUSED
            else PatchEnded("this process")
        )

    def leads(self, address: str, engine: Engine) -> bool:
        return False

    def engines(self) -> Iterator[Engine]:
        return iter(())


_doors: list[_Door] = []


def path_for_children() -> str | None:
    routes = in_force["routes"]
    if routes is None or isinstance(routes, Inherited):
        return routes.path if routes else None
    if not _doors:
        _doors.append(_Door())
    return _doors[0].channel.path


def announce() -> None:
    """Tells later children of the patch in force, and hangs up on those that have lost theirs."""
    if (path := path_for_children()) is None:
        os.environ.pop(_inherited.VARIABLE, None)
    elif os.environ.get(_inherited.VARIABLE) != path:
        os.environ[_inherited.VARIABLE] = path
    for door in _doors:
        door.close_stranded()


def leave_door_to_parent() -> None:
    if _doors:
        # Its servers stay, since freeing a copy that was made in the middle of a command is not safe.
        _inherited_doors.append(door := _doors.pop())
        door.channel.leave_to_parent()


_inherited_doors: list[_Door] = []


class _Bequest:
    """The first thing that a child of multiprocessing unpickles. A fork server may predate the patch."""

    def __reduce__(self) -> tuple[Any, ...]:
        # What redlet_patch.pth runs.
        return exec, (f"from redlet._startup import inherit; inherit({path_for_children()!r})",)


def _cover_multiprocessing(spawn: Any) -> None:
    prepare = spawn.get_preparation_data

    @functools.wraps(prepare)
    def get_preparation_data(name: str) -> dict[str, Any]:
        is_needed = in_force["routes"] or "multiprocessing.forkserver" in sys.modules
        return {**prepare(name), **({"redlet": _Bequest()} if is_needed else {})}

    spawn.get_preparation_data = get_preparation_data


@functools.cache
def cover_ways_to_start() -> None:
    """For the children that would not get the variable."""
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def __init__(self: Any, *args: Any, **options: Any) -> None:
        if options.get("env") is not None and (path := path_for_children()):
            options["env"] = {**options["env"], _inherited.VARIABLE: path}
        start(self, *args, **options)

    subprocess.Popen.__init__ = __init__  # type: ignore[method-assign]
    Watcher(["multiprocessing.spawn"], _cover_multiprocessing).install()
    if spawn := sys.modules.get("multiprocessing.spawn"):
        _cover_multiprocessing(spawn)
