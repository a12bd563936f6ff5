"""The connections of a run, which ask for a step before each command that others could notice."""

from __future__ import annotations

import asyncio
import errno
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, Protocol

from redlet import _native
from redlet.client.socket import Socket
from redlet.client.stream import Stream
from redlet.races import frames, stalls, threads
from redlet.races.actors import Actor, current_actor
from redlet.races.cast import Cast
from redlet.races.effects import LISTENING
from redlet.races.lessons import Trait
from redlet.races.requests import AwaitReply, Listen, Request, Send

# These concern one connection alone. Clients send them unasked, as often as their pools happen to need.
_PRIVATE = frozenset({b"HELLO", b"AUTH", b"SELECT", b"PING", b"UNWATCH"})
_PRIVATE_TO_CLIENT = frozenset({b"SETINFO", b"SETNAME", b"MAINT_NOTIFICATIONS"})
# And a cluster's client sends these to learn where to go.
_DISCOVERY = ([b"CLUSTER", b"SLOTS"], [b"COMMAND"], [b"READONLY"])
_ALL = 1 << 40

_BLOCKING_CLIENT = "A coroutine used a client that is not async, and no other task ran between its commands."


class Owner(Protocol):
    #: Only while the tasks run.
    stage: Cast | None
    is_cluster: bool


class Gated:
    link: _native.Link
    engine: Owner
    node = 0
    #: How long its owner waits for a reply.
    patience: float | None = None
    #: Whether it is subscribed or monitoring, so that things arrive unasked.
    listens = False
    is_blocked = False
    _transaction: list[list[bytes]] | None = None

    def __init__(self, engine: Owner, link: _native.Link, *more: Any) -> None:
        self.engine, self._splitter = engine, _native.Splitter()
        super().__init__(link, *more)  # type: ignore[call-arg]

    def run(self, resp: bytes) -> bytes:
        arrived, self.listens, self.is_blocked = _native.run_step(self.link, resp)
        return arrived

    def unread(self) -> bytes:
        self.link.feed(b"")
        return self.link.take(_ALL, True)

    def has_news(self) -> bool:
        self.link.feed(b"")
        return self.link.has_news()

    def update_status(self) -> None:
        status = _native.connection_status(self.link)
        self.listens, self.is_blocked = status.waits() if status else (False, False)

    def drop(self) -> None:
        if self.listens and self.engine.stage:
            self.engine.stage.touch(LISTENING)
        self.listens = False
        self.link.close()

    def close(self) -> None:
        if self.listens and (actor := current_actor()) and not actor.is_over:
            # This may be a finalizer, which cannot raise. The task's next request will.
            with suppress(threads.Abandoned):
                actor.do_or_touch(Request(LISTENING))
        self.drop()
        self.link.drop_gate()
        super().close()  # type: ignore[misc]

    def _actor(self) -> Actor | None:
        actor = current_actor()
        if actor and actor.stage is not self.engine.stage:
            # A connection that a task kept from an earlier run. Its pool will replace it.
            self.close()
        return actor

    def _requests_for(self, data: bytes, sender: FrameType) -> Iterator[Request]:
        """One for each step in `data`. Others can come between the commands of a plain pipeline."""
        unsent, place = b"", frames.users_place(sender)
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
            elif self.engine.is_cluster and words in _DISCOVERY and (stage := self.engine.stage):
                stage.untraced(partial(self.link.feed, unsent))
                unsent = b""
                continue
            yield (send := Send(self, commands, unsent, place))
            unsent = b""
            if send.blocked:
                yield AwaitReply(self, words, self.patience)
                if self.is_blocked:
                    return
            if self.link.is_closed:
                return
        if unsent:
            self.link.feed(unsent)

    def _send_unscheduled(self, data: bytes, why: str) -> None:
        self.run(data)
        if stage := self.engine.stage:
            stage.has_stray_commands = True
            stage.assume(why, is_gap=True)


class GatedSocket(Gated, Socket):
    """redis-py's socket, and the gate through which the fast path sends while a client has no pool."""

    #: The actor that takes a cluster pipeline's commands to this node.
    _courier: Actor | None = None

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = self.patience = timeout
        self.link.set_timeout(timeout or threads.PATIENCE)

    def sendall(self, data: bytes | bytearray | memoryview) -> None:
        if self.link.is_handed_over:
            return self.link.feed(bytes(data))
        actor = self._actor()
        if actor is None or actor.worker.is_loop:
            return self._send_unscheduled(bytes(data), _BLOCKING_CLIENT if actor else stalls.OUTSIDE_THREAD)
        sender = sys._getframe(1)
        requests = self._requests_for(bytes(data), sender)
        if self.engine.is_cluster and frames.is_in_cluster_pipeline(sender):
            # It writes to every node before it reads, and the nodes each go at their own pace.
            self._courier = actor.stage.helper(actor)
            for request in requests:
                self._courier.post(request)
            return None
        for request in requests:
            actor.do(request)

    def recv(self, size: int, flags: int = 0) -> bytes:
        if self._courier and (actor := self._actor()):
            courier, self._courier = self._courier, None
            actor.join(courier, None)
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
        for request in self._requests_for(data, sys._getframe(1)):
            await actor.do_async(request)
        if actor.stage.knows(Trait.RESUMPTIONS_MATTER):
            await actor.do_async(Request())

    def at_eof(self) -> bool:
        # Looking for a message is a step, which only `fill` can wait for.
        return False if self.listens and current_actor() else super().at_eof()

    async def fill(self, caller: str) -> None:
        if self.listens and (actor := self._actor()) and (stage := self.engine.stage):
            steps = len(stage.events)
            try:
                await actor.do_async(Listen(self, None))
            except asyncio.CancelledError:
                if len(stage.events) > steps:
                    raise
                # redis-py looks without waiting by a timeout of zero, which strikes before any step.
                await actor.do_async(Listen(self, 0))
                if not self.link.has_news():
                    raise
        if self.is_blocked and current_actor():
            raise asyncio.TimeoutError
        await super().fill(caller)
