"""A link that passes for asyncio's stream reader and writer. It belongs to no event loop."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from redlet import _host_time, _native
from redlet._link import Link

_READ_SIZE = 1 << 16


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


class Stream(Link):
    _waiting = False
    _closed = False

    @cached_property
    def _unsent(self) -> list[bytes]:
        return []

    @cached_property
    def _unread(self) -> bytearray:
        return bytearray()

    def writelines(self, pieces: Iterable[bytes]) -> None:
        self._unsent.extend(pieces)

    async def drain(self) -> None:
        if _native.others_wait():
            await asyncio.sleep(0)
        data = b"".join(self._unsent)
        self._unsent.clear()
        self.feed(data)

    async def read(self, size: int) -> bytes:
        if not self._unread:
            await self._fill()
        return self._cut(size)

    async def readline(self) -> bytes:
        while not (end := self._unread.find(b"\n") + 1) and await self._fill():
            pass
        return self._cut(end)

    async def readexactly(self, size: int) -> bytes:
        while len(self._unread) < size:
            if not await self._fill():
                raise asyncio.IncompleteReadError(self._cut(size), size)
        return self._cut(size)

    @property
    def _buffer(self) -> bytearray:
        """What has arrived, under the name by which redis-py looks for it in a stream reader."""
        if not self._unread:
            self.poll()
            self._unread.extend(self.take(_READ_SIZE))
        return self._unread

    def at_eof(self) -> bool:
        return not self._buffer and self.has_news()

    def exception(self) -> None:
        """A link ends only by reaching its end."""

    @property
    def transport(self) -> Stream:
        return self

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return {"peername": self.getpeername(), "sockname": self.getsockname()}.get(name, default)

    def is_closing(self) -> bool:
        return self._closed

    def close(self) -> None:
        self._closed = True
        super().close()
        if not self._waiting:
            self._stop_listening()

    async def wait_closed(self) -> None:
        """Closing a link takes no time."""

    def _cut(self, size: int) -> bytes:
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    async def _fill(self) -> bool:
        """Waits for more to read, and returns whether there is any."""
        if not self.has_news():
            self.poll()
        if not self.has_news():
            # Often another task is about to provide, or the caller's timeout is zero.
            await asyncio.sleep(0)
            self.poll()
        while not self.has_news():
            if self.is_silent():
                raise asyncio.TimeoutError
            await self._sleep()
        data = self.take(_READ_SIZE)
        self._unread.extend(data)
        return bool(data)

    async def _sleep(self) -> None:
        loop, ear = asyncio.get_running_loop(), self._listen()
        self._hush(ear)
        pause = self.poll()
        if self.has_news() or self.is_silent():
            return
        woken = loop.create_future()

        def wake() -> None:
            if not woken.done():
                woken.set_result(None)

        # Windows' default loop cannot watch a descriptor, and so looks often.
        timer = _call_later(loop, min(pause, 0.005) if sys.platform == "win32" else pause, wake)
        self._waiting = True
        try:
            with suppress(NotImplementedError):
                loop.add_reader(ear.fileno(), wake)
            await woken
        finally:
            self._waiting = False
            timer.cancel()
            with suppress(NotImplementedError):
                loop.remove_reader(ear.fileno())
            if self._closed:
                self._stop_listening()
