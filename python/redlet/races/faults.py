"""The faults that a run may suffer, each as a move that the search can choose."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property

from redlet.races.effects import ANYTHING, NOTHING, Effect
from redlet.races.requests import AwaitReply, Request, Send
from redlet.races.steps import CRASH, EXPIRE, FAILOVER, LOST_REPLY, Event
from redlet.races.timeline import Tick, Timeline
from redlet.races.tracer import Tracer
from redlet.topology import Cluster, ReplicaSet

KINDS = ("lost_reply", "crash", "expire", "failover")


def checked(kinds: Iterable[str] | None, replicas: object) -> frozenset[str]:
    if isinstance(kinds, str | bytes):
        raise ValueError(f"faults takes a list, as in faults=[{kinds!r}]")
    kinds = list(kinds or ())
    for kind in kinds:
        if kind not in KINDS:
            raise ValueError(f"unknown fault {kind!r}: the faults are {', '.join(KINDS)}")
    if "failover" in kinds and not replicas:
        raise ValueError("the fault 'failover' needs a replica to promote: add replicas=1")
    return frozenset(kinds)


def _failover(shard: int, lags: bool) -> str:
    """It is one move if it loses nothing. Otherwise the replicas begin to lag in an earlier one."""
    return f"{FAILOVER}{2 * shard + lags}"


class Faults:
    def __init__(
        self,
        kinds: Collection[str],
        most: int,
        timeline: Timeline,
        tracer: Tracer,
        group: ReplicaSet | Cluster | None,
    ) -> None:
        self._kinds, self._left = kinds, most if kinds else 0
        self._timeline, self._tracer = timeline, tracer
        self._shards = group.shards if isinstance(group, Cluster) else [group] if group else []
        #: The move that must still be made, of a fault that has begun.
        self.pending: list[str] = []

    @cached_property
    def _lag(self) -> ExitStack:
        return ExitStack()

    @property
    def are_left(self) -> bool:
        return self._left > 0

    @property
    def may_expire(self) -> bool:
        return self.are_left and "expire" in self._kinds

    def spend(self) -> None:
        self._left -= 1

    def of_steps(self, steps: Sequence[tuple[str, Request | None]]) -> list[str]:
        """The moves in which these actors' next steps go wrong. One that has yet to start has no request."""
        moves = []
        for actor, request in steps if self.are_left else ():
            if "lost_reply" in self._kinds and isinstance(request, Send | AwaitReply):
                moves.append(actor + LOST_REPLY)
            # Between two uses of a connection, nobody can tell when a task crashed.
            if "crash" in self._kinds and (request is None or request.connection):
                moves.append(actor + CRASH)
        return moves

    def of_the_world(self) -> list[str]:
        """The moves that belong to no actor."""
        deadlines = set(self._tracer.expiries()) if "expire" in self._kinds else ()
        shards = range(len(self._shards)) if "failover" in self._kinds and not self.pending else ()
        failovers = [_failover(shard, lags) for shard in shards for lags in (True, False)]
        return [f"{EXPIRE}{number}" for number in range(len(deadlines))] + failovers

    def strike(self, move: str, event: Event) -> Effect:
        """Makes one of those moves. Returns what it has done that the engine does not trace."""
        if move not in self.pending:
            self.spend()
        if move.startswith(EXPIRE):
            timeline = self._timeline
            to = timeline.of_expiry(sorted(set(self._tracer.expiries()))[int(move[1:])])
            event.fault = f"(the clock jumps {round((to - timeline.now) / 1e6, 2):g} s, to a key's deadline)"
            timeline.move(Tick(to, 0))
            return NOTHING
        number, lags = divmod(int(move[1:]), 2)
        shard, where = self._shards[number], f" of shard {number}" * (len(self._shards) > 1)
        if lags:
            event.fault, self.pending = f"(the replicas{where} begin to lag)", [_failover(number, False)]
            self._lag.enter_context(shard.lagging())
            return NOTHING
        event.fault, self.pending = f"(failover: a replica{where} is promoted)", []
        with self._lag:
            shard.failover()
        return ANYTHING
