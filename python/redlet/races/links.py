"""The engine of a run, whose connections ask for a step before each command that others could notice."""

from __future__ import annotations

import asyncio
import errno
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, TypeVar

from redlet import _native
from redlet._block import Block
from redlet.client import transport
from redlet.client.socket import Socket
from redlet.client.stream import Stream
from redlet.controls import Clock, Snapshot
from redlet.engine import Engine
from redlet.races import stalls, threads
from redlet.races.actors import Actor, current_actor
from redlet.races.effects import LISTENING
from redlet.races.lessons import Trait
from redlet.races.python_time import read_clock
from redlet.races.requests import AwaitReply, Control, Listen, Request, Send
from redlet.races.scheduler import Scheduler
from redlet.races.timeline import Tick, Timeline
from redlet.topology import Cluster, ReplicaSet

# These concern one connection alone. Clients send them unasked, as often as their pools happen to need.
_PRIVATE = frozenset({b"HELLO", b"AUTH", b"SELECT", b"PING", b"UNWATCH", b"READONLY"})
# The same by their first two words, with what a cluster client asks in order to find its way.
_PRIVATE_PAIRS = frozenset(
    {b"CLIENT SETINFO", b"CLIENT SETNAME", b"CLIENT MAINT_NOTIFICATIONS", b"CLUSTER SLOTS", b"COMMAND"}
)
_WITH_SUBCOMMANDS = frozenset(pair.split()[0] for pair in _PRIVATE_PAIRS)
_ALL = 1 << 40
_Gated = TypeVar("_Gated", bound="Gated")
_Value = TypeVar("_Value")

_BLOCKING_CLIENT = "A coroutine used a client that is not async, and no other task ran between its commands."
_CLOSED_SUBSCRIBER = "A subscriber was closed in the same step as its task's command before."


class Gated:
    link: _native.Link
    engine: GatedEngine
    node = 0
    #: Whether it is subscribed or monitoring, so that things arrive unasked.
    listens = False
    is_blocked = False
    _transaction: list[list[bytes]] | None = None

    @cached_property
    def _splitter(self) -> _native.Splitter:
        return _native.Splitter()

    def run(self, resp: bytes) -> bytes:
        earlier = len(self.link.take(_ALL, True)) if resp and self.link.has_news() else 0
        self.link.feed(resp)
        return self.link.take(_ALL, True)[earlier:]

    def has_news(self) -> bool:
        self.link.feed(b"")
        return self.link.has_news()

    def update_status(self) -> None:
        status = _native.connection_status(self.link)
        self.listens = status is not None and (status.subscribed or status.monitoring)
        self.is_blocked = status is not None and status.blocked_for is not None

    def drop(self) -> None:
        if self.listens and self.engine.scheduler:
            self.engine.scheduler.touch(LISTENING)
        self.listens = False
        self.link.close()

    def close(self) -> None:
        if self.listens and (actor := current_actor()):
            actor.stage.assume(_CLOSED_SUBSCRIBER, is_gap=False)
        self.drop()
        super().close()  # type: ignore[misc]

    def _actor(self) -> Actor | None:
        actor = current_actor()
        if actor and actor.stage is not self.engine.scheduler:
            # A connection that a task kept from an earlier run. Its pool will replace it.
            self.close()
        return actor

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
                name in _WITH_SUBCOMMANDS and b" ".join(words[:2]).upper() in _PRIVATE_PAIRS
            ):
                continue
            yield (send := Send(self, commands, unsent))
            unsent = b""
            if send.blocked:
                yield AwaitReply(self, words)
            if self.link.is_closed:
                return
        if unsent:
            self.link.feed(unsent)

    def _send_unscheduled(self, data: bytes, why: str) -> None:
        self.link.feed(data)
        self.update_status()
        if scheduler := self.engine.scheduler:
            scheduler.has_stray_commands = True
            scheduler.assume(why, is_gap=True)


class GatedSocket(Gated, Socket):
    def settimeout(self, timeout: float | None) -> None:
        super().settimeout(timeout)
        self.link.set_timeout(timeout or threads.PATIENCE)

    def sendall(self, data: bytes | bytearray | memoryview) -> None:
        actor = self._actor()
        if actor is None or actor.worker.is_loop:
            return self._send_unscheduled(bytes(data), _BLOCKING_CLIENT if actor else stalls.OUTSIDE_THREAD)
        for request in self._requests_for(bytes(data)):
            actor.do(request)

    def recv(self, size: int, flags: int = 0) -> bytes:
        is_answered = not self.listens and self.link.has_news()
        if not is_answered and (actor := self._actor()) and not actor.worker.is_loop:
            if self.listens:
                actor.do(Listen(self, self._timeout))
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
        if (actor := self._actor()) is None:
            return self._send_unscheduled(data, stalls.OUTSIDE_THREAD)
        for request in self._requests_for(data):
            await actor.do_async(request)
        if actor.stage.knows(Trait.RESUMPTIONS_MATTER):
            await actor.do_async(Request())

    def at_eof(self) -> bool:
        # Looking for a message is a step, which only `fill` can wait for.
        return False if self.listens and current_actor() else super().at_eof()

    async def fill(self, caller: str) -> None:
        if self.listens and (actor := self._actor()) and (scheduler := self.engine.scheduler):
            steps = len(scheduler.events)
            try:
                await actor.do_async(Listen(self, None))
            except asyncio.CancelledError:
                if len(scheduler.events) > steps:
                    raise
                # redis-py looks without waiting by a timeout of zero, which strikes before any step.
                await actor.do_async(Listen(self, 0))
                if not self.link.has_news():
                    raise
        await super().fill(caller)


def _as_step(label: str, action: Callable[[], _Value]) -> _Value:
    """A coroutine cannot wait for a turn here, so there the action is part of the present step."""
    if actor := current_actor():
        actor.stage.learn(Trait.STARTS_MATTER)
        actor.do_or_touch(Control(label))
    return action()


def _in_steps(name: str, block: Block[_Value]) -> Block[_Value]:
    # The outer block gives any warning.
    block._used = True

    def steps() -> Iterator[_Value]:
        value = _as_step(f"({name} begins)", block.__enter__)
        try:
            yield value
        finally:
            _as_step(f"({name} ends)", partial(block.__exit__, None, None, None))

    return Block(name, steps)


class _GatedClock(Clock):
    timeline: Timeline

    def _advance(self, microseconds: int) -> None:
        def advance() -> None:
            self.timeline.move(Tick(self.timeline.now + microseconds, 0))

        if actor := current_actor():
            actor.stage.learn(Trait.TIMED)
            actor.do(Control(f"clock.advance({microseconds / 1e6:g})", advance))
        else:
            advance()

    def now(self) -> float:
        if actor := current_actor():
            read_clock(actor)
        return super().now()

    def resume(self) -> None:
        raise RuntimeError("explore keeps the clock frozen, so that runs repeat: use clock.advance or sleep")


class GatedEngine(transport.Transport, Engine):
    timeline: Timeline
    #: Ends with the run.
    cleanup: ExitStack
    #: Only while the tasks run.
    scheduler: Scheduler | None = None
    #: If there is one, connections and controls lead to it, and this engine only stands in front.
    group: ReplicaSet | Cluster | None = None

    def _servers(self) -> Sequence[Engine]:
        return self.group._engines() if self.group else [self]

    def _holders(self) -> Sequence[Engine]:
        """Together they have each key once."""
        return self.group._primaries() if self.group else [self]

    def _controls(self) -> Any:
        return self.group or super()

    @property
    def clock(self) -> Clock:
        clock = _GatedClock(self._servers()[0])
        clock.timeline = self.timeline
        return clock

    def restart(self, keep_data: bool = True) -> None:
        self._control("restart()", partial(self._controls().restart, keep_data))

    def restore(self, snapshot: Snapshot) -> None:
        self._control("restore()", partial(self._controls().restore, snapshot))

    def snapshot(self) -> Any:
        return _as_step("snapshot()", self._controls().snapshot)

    def fail(self, *commands: Any, **options: Any) -> Any:
        return _in_steps("fail", self._controls().fail(*commands, **options))

    def offline(self) -> Block[None]:
        return _in_steps("offline", self._controls().offline())

    def record(self, **options: Any) -> Any:
        return _in_steps("record", self._controls().record(**options))

    def _control(self, label: str, action: Callable[[], None]) -> None:
        if actor := current_actor():
            actor.do(Control(label, action))
        else:
            action()

    def _open_socket(self, connection: Any, any_password: bool) -> GatedSocket:
        socket = GatedSocket(self._open_link(connection, any_password), connection.socket_timeout)
        return self._own(socket, connection)

    async def _open_streams(self, connection: Any, any_password: bool) -> tuple[Any, Any]:
        stream = self.open_stream(connection, any_password)
        return stream, stream

    def open_stream(self, connection: Any, any_password: bool) -> GatedStream:
        stream = self._own(GatedStream(self._open_link(connection, any_password), connection), connection)
        # Waiting for a turn must not count against the socket's timeout.
        if timeout := connection.socket_timeout:
            connection.socket_timeout = None
            self.cleanup.callback(setattr, connection, "socket_timeout", timeout)
        return stream

    def _open_link(self, connection: Any, any_password: bool) -> _native.Link:
        return transport.open_link(self._server_for(connection), connection, any_password)

    def _server_for(self, connection: Any) -> Engine:
        address = f"{getattr(connection, 'host', '')}:{getattr(connection, 'port', '')}"
        return self.group._engine_at(address) if self.group else self

    def _own(self, gated: _Gated, connection: Any) -> _Gated:
        gated.engine = self
        if self.group:
            gated.node = self._servers().index(self._server_for(connection))
        gated.link.set_timeout(connection.socket_timeout or threads.PATIENCE)
        self.cleanup.callback(gated.close)
        return gated
