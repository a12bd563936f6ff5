"""What the sync and the asyncio face of a link have in common."""

from __future__ import annotations

import socket
import weakref
from contextlib import suppress
from numbers import Real
from typing import Any, TypeVar

from redlet import _native, _redis_py

_L = TypeVar("_L", bound="Link")


def check_timeouts(connection: Any) -> None:
    """Refuses what a real socket would, such as a text that came straight from the environment."""
    for name in "socket_timeout", "socket_connect_timeout":
        seconds = getattr(connection, name)
        if seconds is not None and not isinstance(seconds, Real):
            raise TypeError(f"{name} must be a number of seconds, not {seconds!r}")
        if seconds is not None and not float(seconds) >= 0:
            raise ValueError(f"{name} must be at least 0, not {seconds!r}")


class Link(_native.Link):
    """An in-process connection to an engine."""

    # Readable when the engine has news. It costs two descriptors, so it is made only for those who need it.
    _ear: socket.socket | None = None

    @classmethod
    def open(cls: type[_L], engine: _native.Engine, connection: Any, any_password: bool = False) -> _L:
        check_timeouts(connection)
        link = cls(engine, connection.socket_timeout, _redis_py.shortcut_decoding(connection))
        link.belong_to(connection)
        if any_password:
            link.accept_any_password()
        return link

    def belong_to(self, connection: Any) -> None:
        self.connection = weakref.ref(connection)
        self.settimeout(connection.socket_timeout)

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def getsockname(self) -> tuple[str, int]:
        host, _, port = self.address.rpartition(":")
        return host, int(port or 0)

    def getpeername(self) -> tuple[str, int]:
        return "127.0.0.1", 6379

    def _listen(self) -> socket.socket:
        if self._ear is None:
            self._ear, bell = socket.socketpair()
            self._ear.setblocking(False)
            bell.setblocking(False)
            self.attach_bell(bell.detach())
        return self._ear

    def _hush(self, ear: socket.socket) -> None:
        with suppress(OSError):
            ear.recv(64)
        self.rearm_bell()

    def _stop_listening(self) -> None:
        ear, self._ear = self._ear, None
        if ear is not None:
            ear.close()
