"""A link that passes for a socket, so that redis-py's own connection code and parsers run on it."""

import errno
import socket
import threading

from redlet._link import Link


class Socket(Link):
    _closed: threading.Event | None = None

    def sendall(self, data: bytes | bytearray | memoryview) -> None:
        self.feed(bytes(data))
        if self._ear is not None:
            self._show_readiness(self._ear)

    def recv(self, size: int, flags: int = 0) -> bytes:
        if not self.wait(self._timeout):
            if self._timeout == 0:
                raise BlockingIOError(errno.EWOULDBLOCK, "Resource temporarily unavailable")
            raise TimeoutError("timed out")
        data = self.take(size, flags == socket.MSG_PEEK)
        if self._ear is not None:
            self._show_readiness(self._ear)
        return data

    def recv_into(self, buffer: bytearray | memoryview) -> int:
        data = self.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def gettimeout(self) -> float | None:
        return self._timeout

    def fileno(self) -> int:
        """A descriptor that is readable whenever `recv` would return at once, for kombu and the like."""
        if self._closed is not None and self._closed.is_set():
            return -1
        if self._closed is None:
            self._closed = threading.Event()
            self._show_readiness(self._listen())
            threading.Thread(
                target=self._keep_time, args=[self._closed], name="redlet-poll", daemon=True
            ).start()
        return self._listen().fileno()

    def shutdown(self, how: int) -> None:
        self.close()

    def close(self) -> None:
        super().close()
        if self._closed is not None:
            self._closed.set()
        self._stop_listening()

    def _show_readiness(self, ear: socket.socket) -> None:
        # A forked child shares the ear with its parent, whose news it must not drain.
        if not self.is_here():
            return
        self._hush(ear)
        self.poll()
        if self.has_news():
            self.ring_bell()

    def _keep_time(self, closed: threading.Event) -> None:
        """Whoever polls the descriptor is not calling the engine, so nothing else would time it out."""
        while not closed.wait(self.poll()):
            if self.has_news():
                self.ring_bell()
