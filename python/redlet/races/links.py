"""The engine of a run, whose connections ask for a step before each command that others could notice."""

from __future__ import annotations

import asyncio
import errno
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from redlet import _native
from redlet.client import transport
from redlet.client.socket import Socket
from redlet.client.stream import Stream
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
_Gated = TypeVar("_Gated", bound="Gated")


class Gated:
    link: _native.Link
    owner: Run
    #: Whether it is subscribed or monitoring, so that things arrive unasked.
    listens = False
    _transaction: list[list[bytes]] | None = None

    @cached_property
    def _splitter(self) -> _native.Splitter:
        return _native.Splitter()

    def run(self, resp: bytes) -> bytes:
        """Runs commands, and returns what arrives while leaving it to be read."""
        earlier = len(self.link.take(_ALL, True)) if resp and self.link.has_news() else 0
        self.link.feed(resp)
        return self.link.take(_ALL, True)[earlier:]

    def update_status(self) -> bool:
        """Returns whether its command is blocked."""
        status = _native.connection_status(self.link)
        self.listens = status is not None and (status.subscribed or status.monitoring)
        return status is not None and status.blocked_for is not None

    def close(self) -> None:
        if self.listens and current_task():
            self.owner.add_to_last_step(LISTENING)
        self.listens = False
        super().close()  # type: ignore[misc]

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
            self.link.feed(unsent)

    def _send_unscheduled(self, data: bytes) -> None:
        self.link.feed(data)
        self.update_status()
        self.owner.has_stray_commands = True


class GatedSocket(Gated, Socket):
    def settimeout(self, timeout: float | None) -> None:
        super().settimeout(timeout)
        self.link.set_timeout(timeout or threads.PATIENCE)

    def sendall(self, data: bytes | bytearray | memoryview) -> None:
        task = self._task()
        if task is None or task.is_async:
            return self._send_unscheduled(bytes(data))
        for request in self._requests_for(bytes(data)):
            task.do(request)

    def recv(self, size: int, flags: int = 0) -> bytes:
        if not self.link.has_news() and (task := self._task()) and not task.is_async:
            if self.listens:
                timeout = self._timeout
                task.do(Listen(self, None if timeout is None else task.run.deadline_in(timeout)))
            if not self.link.has_news():
                if self._timeout == 0:
                    raise BlockingIOError(errno.EWOULDBLOCK, "Resource temporarily unavailable")
                raise TimeoutError("timed out")
        return super().recv(size, flags)


class GatedStream(Gated, Stream):
    _unsent = b""

    def writelines(self, pieces: Iterable[bytes]) -> None:
        self._unsent += b"".join(pieces)

    async def drain(self) -> None:
        data, self._unsent = self._unsent, b""
        if (task := self._task()) is None:
            return self._send_unscheduled(data)
        for request in self._requests_for(data):
            await task.do_async(request)

    def at_eof(self) -> bool:
        # Looking for a message is a step, which only `fill` can wait for.
        return False if self.listens and current_task() else super().at_eof()

    async def fill(self, caller: str) -> None:
        if self.listens and not self.link.has_news() and (task := self._task()):
            steps = len(task.run.events)
            try:
                await task.do_async(Listen(self, None))
            except asyncio.CancelledError:
                if len(task.run.events) > steps:
                    raise
                # redis-py looks without waiting by a timeout of zero, which strikes before any step.
                await task.do_async(Listen(self, task.run.elapsed))
                if not self.link.has_news():
                    raise
        await super().fill(caller)


class _GatedClock(Clock):
    owner: Run

    def _advance(self, microseconds: int) -> None:
        if task := current_task():
            task.do(Pause(microseconds / 1e6, "clock.advance"))
        else:
            self.owner.move_clock(microseconds)

    def resume(self) -> None:
        raise RuntimeError("explore keeps the clock frozen, so that runs repeat: use clock.advance or sleep")


class GatedEngine(transport.Transport, Engine):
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

    def _open_socket(self, connection: Any, any_password: bool) -> GatedSocket:
        socket = GatedSocket(transport.open_link(self, connection, any_password), connection.socket_timeout)
        return self._own(socket, connection)

    async def _open_streams(self, connection: Any, any_password: bool) -> tuple[Any, Any]:
        stream = self.open_stream(connection, any_password)
        return stream, stream

    def open_stream(self, connection: Any, any_password: bool) -> GatedStream:
        stream = self._own(
            GatedStream(transport.open_link(self, connection, any_password), connection), connection
        )
        # Waiting for a turn must not count against the socket's timeout.
        if timeout := connection.socket_timeout:
            connection.socket_timeout = None
            self.owner.cleanup.callback(setattr, connection, "socket_timeout", timeout)
        return stream

    def _own(self, gated: _Gated, connection: Any) -> _Gated:
        gated.owner = self.owner
        gated.link.set_timeout(connection.socket_timeout or threads.PATIENCE)
        self.owner.cleanup.callback(gated.close)
        return gated
