"""A link that passes for asyncio's stream reader and writer. It belongs to no event loop."""

from __future__ import annotations

import asyncio
import sys
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from redlet import _host_time
from redlet._native import Link, monotonic
from redlet.client import waiting
from redlet.client.errors import timeout_of
from redlet.client.private import PulledReader
from redlet.client.review import LINK
from redlet.client.socket import PEER, address_of

_READ_SIZE = 1 << 16
_SLOW = 0.001


def _call_later(
    loop: asyncio.AbstractEventLoop, seconds: float, callback: Callable[[], None]
) -> asyncio.TimerHandle | threading.Timer:
    """Counts real seconds, as a server does, even if freezegun has stopped the loop's clock."""
    if not _host_time.stops_event_loops():
        return loop.call_later(seconds, callback)

    def call_in_loop() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(callback)

    timer = threading.Timer(seconds, call_in_loop)
    timer.daemon = True
    timer.start()
    return timer


class Stream(PulledReader):
    def __init__(self, link: Link, connection: Any) -> None:
        super().__init__()
        self.link, self._connection = link, weakref.ref(connection)
        # The loop that must run before the last reply has arrived.
        self._sent_in: asyncio.AbstractEventLoop | None = None
        self._is_closing = False
        self._woken: asyncio.Future[None] | None = None

    def writelines(self, pieces: Iterable[bytes]) -> None:
        self.link.set_timeout(self._timeout())
        start = monotonic()
        self.link.feed(b"".join(pieces))
        self._sent_in = asyncio.get_running_loop()
        self._travel(self._sent_in, waiting.turns_for_reply(monotonic() - start > _SLOW))

    def write(self, data: bytes) -> None:
        self.writelines([data])

    async def drain(self) -> None:
        self.link.let_threads_run()

    async def fill(self, caller: str) -> None:
        if self._woken is not None:
            raise RuntimeError(
                f"{caller}() called while another coroutine is already waiting for incoming data"
            )
        loop = asyncio.get_running_loop()
        if self._sent_in is loop:
            await self._until_woken(loop)
        while True:
            if self.link.times_out(self._timeout()):
                raise timeout_of(self.link, asyncio.TimeoutError)
            if self._pull():
                return
            await self._wait_for_news(loop)

    def at_eof(self) -> bool:
        """redis-py asks this before it looks into the buffer."""
        if not self.has_data() and not self.link.times_out(0):
            self._pull()
        return super().at_eof()

    @property
    def transport(self) -> Stream:
        return self

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return {"peername": PEER, "sockname": address_of(self.link)}.get(name, default)

    def is_closing(self) -> bool:
        return self._is_closing or self.link.is_closed

    def close(self) -> None:
        """As with asyncio's own streams, the server hears of it in the next turn of the loop."""
        self._is_closing = True
        # Until then the link is open, and the fast path must not take it for the connection's.
        attributes = getattr(self._connection(), "__dict__", {})
        if attributes.get(LINK) is self.link:
            del attributes[LINK]
        try:
            asyncio.get_running_loop().call_soon(self.link.close)
        except RuntimeError:
            self.link.close()

    async def wait_closed(self) -> None:
        await asyncio.sleep(0)

    def _timeout(self) -> float | None:
        return getattr(self._connection(), "socket_timeout", None)

    def _pull(self) -> bool:
        """Moves what has come into the reader's buffer, and returns whether anything has, if only the end."""
        if data := self.link.pull(_READ_SIZE):
            self.feed_data(data)
        elif data is not None:
            self.feed_eof()
        return data is not None

    def _travel(self, loop: asyncio.AbstractEventLoop, turns: int) -> None:
        if turns > 1:
            loop.call_soon(self._travel, loop, turns - 1)
        else:
            self._sent_in = None
            self._wake()

    def _wake(self) -> None:
        if self._woken is not None and not self._woken.done():
            self._woken.set_result(None)

    async def _until_woken(self, loop: asyncio.AbstractEventLoop) -> None:
        self._woken = loop.create_future()
        try:
            await self._woken
        finally:
            self._woken = None

    async def _wait_for_news(self, loop: asyncio.AbstractEventLoop) -> None:
        if (descriptor := self.link.descriptor()) is None:
            return
        descriptor.clear()
        pause = waiting.poll(self.link)
        if self.link.has_news() or self.link.times_out(self._timeout()):
            return
        if sys.platform == "win32":
            # Its default loop cannot watch a descriptor, and so looks often.
            pause = min(pause or 1, 0.005)
        timer = None if pause is None else _call_later(loop, pause, self._wake)
        try:
            with suppress(NotImplementedError):
                loop.add_reader(descriptor.fileno(), self._wake)
            await self._until_woken(loop)
        finally:
            if timer:
                timer.cancel()
            with suppress(NotImplementedError):
                loop.remove_reader(descriptor.fileno())
