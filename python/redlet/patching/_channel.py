"""Where a process with a patch answers its children, out of other users' reach.

That is a Unix socket in a private folder. On Windows it is a loopback port that wants a secret.
"""

from __future__ import annotations

import _socket
import atexit
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from hmac import compare_digest

from redlet import _native

_LONGEST_SOCKET_PATH = 100


class Channel:
    """Calls `handler.answer(request, socket)` for each child that asks."""

    def __init__(self, handler: object) -> None:
        self._process, self._secret = os.getpid(), b""
        self._number: int | None = None
        #: What a child must be told. One that cannot reach this is refused, which is safe.
        self.path = os.devnull
        with suppress(OSError):
            self.path = self._open_port(handler) if sys.platform == "win32" else self._open_socket(handler)

    def _open_port(self, handler: object) -> str:
        self._secret = os.urandom(16).hex().encode()
        return f"{self._secret.decode()}:{_native.answer_on_loopback(handler)}"

    def _open_socket(self, handler: object) -> str:
        parent = tempfile.gettempdir()
        folder = tempfile.mkdtemp(
            prefix="redlet-", dir=parent if len(parent) < _LONGEST_SOCKET_PATH - 25 else "/tmp"
        )
        atexit.register(self._remove, folder)
        self._number = _native.answer_at(path := os.path.join(folder, "patch"), handler)
        return path

    def admit(self, request: bytes) -> bytes | None:
        """What the child asked, unless it lacks the secret."""
        size = len(self._secret)
        return request[size:] if compare_digest(request[:size], self._secret) else None

    def leave_to_parent(self) -> None:
        """In a forked child. With this open, others would wait for an answer from a parent that has gone."""
        if self._number is not None:
            os.close(self._number)

    def _remove(self, folder: str) -> None:
        if os.getpid() == self._process:
            shutil.rmtree(folder, ignore_errors=True)


def send(number: int, line: bytes) -> None:
    borrowed = _socket.socket(fileno=number)
    try:
        borrowed.sendall(line)
    finally:
        borrowed.detach()


def ask(path: str, question: bytes) -> tuple[_socket.socket, bytes]:
    """The child's side: a connection, and the line that was answered on it."""
    if sys.platform == "win32":
        secret, _, port = path.rpartition(":")
        family, address = _socket.AF_INET, ("127.0.0.1", int(port) if secret else 0)
    else:
        secret, family, address = "", _socket.AF_UNIX, path
    connected = _socket.socket(family, _socket.SOCK_STREAM)
    try:
        connected.settimeout(None)
        connected.connect(address)
        connected.sendall(secret.encode() + question + b"\n")
        return connected, b"".join(iter(lambda: connected.recv(1).strip(b"\n"), b""))
    except OSError:
        connected.close()
        raise
