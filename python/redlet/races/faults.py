"""The faults that a run may suffer, each as a move that the search can choose."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack

from redlet.races.effects import ANYTHING, NOTHING, Effect
from redlet.races.requests import AwaitReply, Request, Send
from redlet.races.steps import CRASH, EXPIRE, FAILOVER, LOST_REPLY, Event
from redlet.races.timeline import Tick, Timeline
from redlet.races.tracer import Tracer
from redlet.topology import ReplicaSet

# A failover is one move if it loses nothing. Otherwise the replicas begin to lag in an earlier one.
_PROMOTE, _LAG = f"{FAILOVER}0", f"{FAILOVER}1"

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


class Faults:
    def __init__(
        self, kinds: Collection[str], most: int, timeline: Timeline, tracer: Tracer, group: ReplicaSet | None
    ) -> None:
        self._kinds, self._left = kinds, most if kinds else 0
        self._timeline, self._tracer, self._group = timeline, tracer, group
        self._lag = ExitStack()
        #: The move that must still be made, of a fault that has begun.
        self.pending: list[str] = []

    @property
    def are_left(self) -> bool:
        return self._left > 0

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
        deadlines = self._tracer.expiries() if "expire" in self._kinds else ()
        fails_over = "failover" in self._kinds and not self.pending
        return [f"{EXPIRE}{number}" for number in range(len(deadlines))] + [_LAG, _PROMOTE] * fails_over

    def strike(self, move: str, event: Event) -> Effect:
        """Makes one of those moves. Returns what it has done that the engine does not trace."""
        if move not in self.pending:
            self.spend()
        if move.startswith(EXPIRE):
            timeline = self._timeline
            to = timeline.of_expiry(self._tracer.expiries()[int(move[1:])])
            event.fault = f"(the clock jumps {round((to - timeline.now) / 1e6, 2):g} s, to a key's deadline)"
            timeline.move(Tick(to, 0))
            return NOTHING
        assert self._group is not None
        if move == _LAG:
            event.fault, self.pending = "(the replicas begin to lag)", [_PROMOTE]
            self._lag.enter_context(self._group.lagging())
            return NOTHING
        event.fault, self.pending = "(failover: a replica is promoted)", []
        with self._lag:
            self._group.failover()
        return ANYTHING
