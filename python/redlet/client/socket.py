"""A link that passes for a socket, so that redis-py's own connection code and parsers run on it."""

from __future__ import annotations

import errno
import socket
import threading

from redlet._native import Descriptor, Link
from redlet.client.errors import timeout_of
from redlet.client.waiting import among_greenlets, wait_for_news

PEER = ("127.0.0.1", 6379)


def address_of(link: Link) -> tuple[str, int]:
    host, _, port = link.address.rpartition(":")
    return host, int(port or 0)


class Socket:
    def __init__(self, link: Link, timeout: float | None) -> None:
        self.link = link
        self.settimeout(timeout)
        self._green_wait = among_greenlets()
        self._is_reply_on_its_way = False
        self._readers = 0
        self._polled: Descriptor | None = None
        self._closed: threading.Event | None = None

    def sendall(self, data: bytes | bytearray | memoryview) -> None:
        self.link.feed(bytes(data))
        self._is_reply_on_its_way = True
        if self._polled:
            self._show_readiness(self._polled)
        # One thread may wait for messages while another subscribes.
        if self._readers and (descriptor := self.link.descriptor()):
            descriptor.set()

    def recv(self, size: int, flags: int = 0) -> bytes:
        link, timeout = self.link, self._timeout
        if self._is_reply_on_its_way:
            self._let_others_run()
        if link.times_out(timeout) or not (link.has_news() or self._wait()):
            if timeout == 0:
                raise BlockingIOError(errno.EWOULDBLOCK, "Resource temporarily unavailable")
            raise timeout_of(link, TimeoutError)
        data = link.take(size, flags == socket.MSG_PEEK)
        if self._polled:
            self._show_readiness(self._polled)
        return data

    def recv_into(self, buffer: bytearray | memoryview) -> int:
        data = self.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout
        self.link.set_timeout(timeout)

    def gettimeout(self) -> float | None:
        return self._timeout

    def getsockname(self) -> tuple[str, int]:
        return address_of(self.link)

    def getpeername(self) -> tuple[str, int]:
        return PEER

    def fileno(self) -> int:
        """A descriptor that is readable whenever `recv` would return at once, for kombu and the like."""
        if self._polled is None and (descriptor := self.link.descriptor()):
            self._polled, self._closed = descriptor, threading.Event()
            self._show_readiness(descriptor)
            arguments = self.link, descriptor, self._closed
            threading.Thread(target=_keep_time, args=arguments, name="redlet-poll", daemon=True).start()
        return self._polled.fileno() if self._polled else -1

    def shutdown(self, how: int) -> None:
        self.close()

    def close(self) -> None:
        self.link.close()
        self._polled = None
        if self._closed:
            self._closed.set()

    def _wait(self) -> bool:
        self._readers += 1
        try:
            return wait_for_news(self.link, self._timeout, self._green_wait)
        finally:
            self._readers -= 1

    def _let_others_run(self) -> None:
        self._is_reply_on_its_way = False
        if self._green_wait is None:
            self.link.let_threads_run()
        elif self._timeout != 0 and (descriptor := self.link.descriptor()):
            descriptor.set()
            self._green_wait(descriptor.fileno(), None)

    def _show_readiness(self, descriptor: Descriptor) -> None:
        descriptor.clear()
        self.link.tick()
        if self.link.has_news():
            descriptor.set()


def _keep_time(link: Link, descriptor: Descriptor, closed: threading.Event) -> None:
    """Whoever polls the descriptor is not calling the engine, so nothing else would time it out."""
    while not link.is_closed and not closed.wait(link.tick()):
        if link.has_news():
            descriptor.set()
