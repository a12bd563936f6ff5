"""The engine of a run, whose connections ask for a step before each command that others could notice."""

from __future__ import annotations

import asyncio
import errno
from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from redlet import _native, _redis_py
from redlet._link import Link
from redlet._socket import Socket
from redlet._stream import Stream
from redlet.controls import Clock, Snapshot
from redlet.engine import Engine
from redlet.races import threads
from redlet.races.effects import ANYTHING, LISTENING
from redlet.races.requests import AwaitReply, Control, Listen, Pause, Request, Send
from redlet.races.tasks import Task, current_task

if TYPE_CHECKING:
    from redlet.races.run import Run

# These concern one connection alone. Clients send them unasked, as often as their pools happen to need.
_PRIVATE = frozenset({b"HELLO", b"AUTH", b"SELECT", b"PING", b"UNWATCH"})
_PRIVATE_TO_CLIENT = frozenset({b"SETINFO", b"SETNAME", b"MAINT_NOTIFICATIONS"})
_ALL = 1 << 40


class Gated(Link):
    owner: Run
    #: Whether it is subscribed or monitoring, so that things arrive unasked.
    listens = False
    _transaction: list[list[bytes]] | None = None

    @cached_property
    def _splitter(self) -> _native.Splitter:
        return _native.Splitter()

    def run(self, resp: bytes) -> bytes:
        """Runs commands, and returns what arrives while leaving it to be read."""
        earlier = len(self.take(_ALL, True)) if resp and self.has_news() else 0
        self.feed(resp)
        return self.take(_ALL, True)[earlier:]

    def update_status(self) -> bool:
        """Returns whether its command is blocked."""
        status = _native.connection_status(self)
        self.listens = status is not None and (status.subscribed or status.monitoring)
        return status is not None and status.blocked_for is not None

    def close(self) -> None:
        if self.listens and current_task():
            self.owner.add_to_last_step(LISTENING)
        self.listens = False
        super().close()

    def _task(self) -> Task | None:
        task = current_task()
        if task and task.run is not self.owner:
            # A connection that a task kept from an earlier run. Its pool will replace it.
            self.close()
        return task

    def _requests_for(self, data: bytes) -> Iterator[Request]:
        """One for each step in `data`. Others can come between the commands of a plain pipeline."""
        unsent = b""
        for words, resp in self._splitter.split(data):
            unsent += resp
            name, commands = words[0].upper(), [words]
            if self._transaction is not None:
                self._transaction.append(words)
                if name not in (b"EXEC", b"DISCARD"):
                    continue
                commands, self._transaction = self._transaction, None
            elif name == b"MULTI":
                self._transaction = commands
                continue
            elif name in _PRIVATE or (
                name == b"CLIENT" and b"".join(words[1:2]).upper() in _PRIVATE_TO_CLIENT
            ):
                continue
            yield (send := Send(self, commands, unsent))
            unsent = b""
            if send.blocked:
                yield AwaitReply(self, words)
        if unsent:
            self.feed(unsent)

    def _send_unscheduled(self, data: bytes) -> None:
        self.feed(data)
        self.update_status()
        self.owner.has_stray_commands = True


class GatedSocket(Gated, Socket):
    def sendall(self, data: bytes | bytearray | memoryview) -> None:
        task = self._task()
        if task is None or task.is_async:
            return self._send_unscheduled(bytes(data))
        for request in self._requests_for(bytes(data)):
            task.do(request)

    def recv(self, size: int, flags: int = 0) -> bytes:
        if not self.has_news() and (task := self._task()) and not task.is_async:
            if self.listens:
                timeout = self._timeout
                task.do(Listen(self, None if timeout is None else task.run.deadline_in(timeout)))
            if not self.has_news():
                if self._timeout == 0:
                    raise BlockingIOError(errno.EWOULDBLOCK, "Resource temporarily unavailable")
                raise TimeoutError("timed out")
        return super().recv(size, flags)


class GatedStream(Gated, Stream):
    async def drain(self) -> None:
        data = b"".join(self._unsent)
        self._unsent.clear()
        if (task := self._task()) is None:
            return self._send_unscheduled(data)
        for request in self._requests_for(data):
            await task.do_async(request)

    @property
    def _buffer(self) -> bytearray:
        # Looking for a message is a step, which only `_fill` can wait for.
        return self._unread if self.listens and current_task() else super()._buffer

    async def _fill(self) -> bool:
        if self.listens and not self.has_news() and (task := self._task()):
            steps = len(task.run.events)
            try:
                await task.do_async(Listen(self, None))
            except asyncio.CancelledError:
                if len(task.run.events) > steps:
                    raise
                # redis-py looks without waiting by a timeout of zero, which strikes before any step.
                await task.do_async(Listen(self, task.run.elapsed))
                if not self.has_news():
                    raise
        return await super()._fill()


class _GatedClock(Clock):
    owner: Run

    def _advance(self, microseconds: int) -> None:
        if task := current_task():
            task.do(Pause(microseconds / 1e6, "clock.advance"))
        else:
            self.owner.move_clock(microseconds)

    def resume(self) -> None:
        raise RuntimeError("explore keeps the clock frozen, so that runs repeat: use clock.advance or sleep")


class GatedEngine(Engine):
    _takes_shortcuts = False
    owner: Run

    @property
    def clock(self) -> Clock:
        clock = _GatedClock(self)
        clock.owner = self.owner
        return clock

    def restart(self, keep_data: bool = True) -> None:
        self._as_step("restart()", partial(super().restart, keep_data))

    def restore(self, snapshot: Snapshot) -> None:
        self._as_step("restore()", partial(super().restore, snapshot))

    def _as_step(self, label: str, action: partial[None]) -> None:
        if task := current_task():
            task.do(Control(label, action, ANYTHING))
        else:
            action()

    def _open_socket(self, connection: Any, any_password: bool = False) -> Any:
        return self.open_link(GatedSocket, connection, any_password)

    async def _open_streams(self, connection: Any, any_password: bool = False) -> tuple[Any, Any]:
        stream = self.open_link(GatedStream, connection, any_password)
        # Waiting for a turn must not count against the socket's timeout.
        if timeout := connection.socket_timeout:
            connection.socket_timeout = None
            self.owner.cleanup.callback(setattr, connection, "socket_timeout", timeout)
        return stream, stream

    def open_link(
        self, kind: type[Gated], connection: Any, any_password: bool = False, takes_shortcuts: bool = False
    ) -> Gated:
        decoding = _redis_py.shortcut_decoding(connection) if takes_shortcuts else None
        link = kind(self, connection.socket_timeout or threads.PATIENCE, decoding)
        link.owner = self.owner
        link.belong_to(connection)
        if any_password:
            link.accept_any_password()
        self.owner.cleanup.callback(link.close)
        return link
