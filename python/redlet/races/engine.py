"""The engine of a run: it opens gated connections, and its controls are steps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NoReturn, TypeVar, cast

from redlet import _native
from redlet._block import Block
from redlet.client import transport
from redlet.controls import Clock, Snapshot
from redlet.engine import Engine
from redlet.patching import patch
from redlet.races import stalls, threads
from redlet.races.actors import current_actor
from redlet.races.cast import Cast
from redlet.races.lessons import Trait
from redlet.races.links import Gated, GatedSocket, GatedStream
from redlet.races.python_time import read_clock
from redlet.races.requests import Control
from redlet.races.timeline import Tick, Timeline
from redlet.topology import Cluster, ReplicaSet

_Gated = TypeVar("_Gated", bound=Gated)
_Value = TypeVar("_Value")
_NODE_HOST = re.compile(r"redlet-\d+\.invalid")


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


class Entrance:
    """Leads the clients that an application makes, or has kept, to the engine of the present run."""

    engine: GatedEngine

    def __init__(self) -> None:
        self._patch = patch({"*": cast(Engine, self)})
        self._is_used = True

    def lead_to(self, engine: GatedEngine) -> None:
        self.engine, engine.entrance = engine, self
        if self._is_used:
            # Under a new patch, connections know that they must connect again.
            self._patch.stop()
            self._patch.start()
            self._is_used = False

    def close(self) -> None:
        self._patch.stop()

    def _engine_at(self, address: str) -> Engine:
        self._is_used = True
        return self.engine._engine_at(address)

    def _engines(self) -> list[Engine]:
        return [self.engine]


class GatedEngine(transport.Transport, Engine):
    timeline: Timeline
    entrance: Entrance
    #: What to call when the run ends.
    cleanup: list[Callable[[], object]]
    #: Only while the tasks run.
    stage: Cast | None = None
    #: If there is one, connections and controls lead to it, and this engine only stands in front.
    group: ReplicaSet | Cluster | None = None
    is_cluster = False

    def _servers(self) -> Sequence[Engine]:
        return self.group._engines() if self.group else [self]

    def _primaries(self) -> list[Engine]:
        return [*self.group._primaries()] if self.group else [self]

    def _engine_at(self, address: str) -> Engine:
        if self.stage and current_actor() is None:
            self.stage.assume(stalls.OUTSIDE_THREAD, is_gap=True)
        return self

    def serve(self, *args: Any, **options: Any) -> NoReturn:
        raise RuntimeError(
            "explore cannot schedule the clients of a served engine: use redis-py in the tasks"
        )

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

    def gate_for(self, link: _native.Link, timeout: float | None) -> GatedSocket | None:
        """For a link that the fast path has opened. That of a client from an earlier run is refused."""
        return self._own(GatedSocket(self, link, timeout)) if self is self.entrance.engine else None

    def _open_socket(self, connection: Any, any_password: bool) -> GatedSocket:
        engine = self.entrance.engine
        link = engine._open_link(connection, any_password)
        return engine._own(GatedSocket(engine, link, connection.socket_timeout), connection)

    async def _open_streams(self, connection: Any, any_password: bool) -> tuple[Any, Any]:
        stream = self.open_stream(connection, any_password)
        return stream, stream

    def open_stream(self, connection: Any, any_password: bool) -> GatedStream:
        engine = self.entrance.engine
        link = engine._open_link(connection, any_password)
        stream = engine._own(GatedStream(engine, link, connection), connection)
        # Waiting for a turn must not count against the socket's timeout.
        if timeout := connection.socket_timeout or engine._timeouts.get(connection):
            connection.socket_timeout, stream.patience, engine._timeouts[connection] = None, timeout, timeout
            engine.cleanup.append(partial(setattr, connection, "socket_timeout", timeout))
        link.set_timeout(timeout or threads.PATIENCE)
        return stream

    @cached_property
    def _timeouts(self) -> dict[object, float]:
        return {}

    def _open_link(self, connection: Any, any_password: bool) -> _native.Link:
        return transport.open_link(self._server_for(connection), connection, any_password)

    def _server_for(self, connection: Any) -> Engine:
        if self.group is None:
            return self
        host, port = str(getattr(connection, "host", "")), getattr(connection, "port", "")
        if _NODE_HOST.fullmatch(host):
            # A client may have learnt it in an earlier run, whose nodes had the same ports.
            host = self.group._engines()[0].address.partition(":")[0]
        return self.group._engine_at(f"{host}:{port}")

    def _own(self, gated: _Gated, connection: Any = None) -> _Gated:
        if self.group:
            gated.node = self._servers().index(self._server_for(connection))
        self.cleanup.append(gated.close)
        return gated
