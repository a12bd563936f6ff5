"""The step in which time passes: what is due, and the tries that polls make on the way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from redlet.races.actors import Actor, Join
from redlet.races.cast import Cast
from redlet.races.effects import NOTHING, READINGS
from redlet.races.lessons import Poll, Trait
from redlet.races.requests import Request, Sleep
from redlet.races.retries import GROWING_TRIES, growth
from redlet.races.steps import NO_TASK, TIME
from redlet.races.timeline import Alarm, Tick

# When all actors wait, time passes. If that has changed no data this many times in a row, it never will.
_MOST_IDLE_WAITS = 200
# A poll that counts its tries gets every order for this many of them.
_COUNTED_TRIES = 5

_COUNTING = (
    f"A loop counts its tries while it waits. Past the first {_COUNTED_TRIES} it was not tried with every "
    "count, only with the highest that the time allows."
)
_SPED_UP = "Tasks took half of max_steps while they read the clock, which was then made to run faster."
_BOUNDED = "A poll that can give up was tried with the fewest and the most tries that the time allows."


class Dues(NamedTuple):
    """What is due, in the run's time."""

    alarms: list[Alarm]
    #: The first deadline of a key, and the first of a key or a blocked command.
    expiry: int | None
    deadline: int | None


class Passage:
    def __init__(self, cast: Cast) -> None:
        self._cast = cast
        #: While time is passing: the actors that it holds up.
        self.held: set[Actor] | None = None
        #: And the polls that have tried since it last moved.
        self._trying: list[Actor] = []
        #: The actors that were there when it last moved.
        self._earlier: set[Actor] = set()
        #: The most deadlines that the engine has had as one of them passed.
        self._rival_deadlines = 0
        self._late_readings = 0

    def dues(self) -> Dues:
        cast = self._cast
        timeline, alarms = cast.timeline, []
        for actor in cast.actors.values():
            for request in actor.requests[:1]:
                if request.is_parked:
                    continue
                if request.not_before > timeline.now:
                    alarms.append(Alarm(request.not_before, poller=actor.task))
                elif request.deadline is not None and not cast.is_ready(request):
                    alarms.append(Alarm(request.deadline, actor.task if isinstance(request, Sleep) else None))
        if (expiry := cast.tracer.next_expiry()) is not None:
            expiry = timeline.of_expiry(expiry)
        if (timeout := cast.tracer.next_timeout()) is None:
            return Dues(alarms, expiry, expiry)
        timeout = timeline.of_timeout(timeout)
        return Dues([*alarms, Alarm(timeout)], expiry, min(timeout, expiry or timeout))

    def next_tick(self, ready: Sequence[Actor], dues: Dues) -> Tick | None:
        cast = self._cast
        # The loop runs a timer that is due before any that is due later.
        if any(actor.is_timer for actor in ready):
            return None
        if cast.idle_waits >= _MOST_IDLE_WAITS or cast.idle_tries >= cast.rules.max_steps + GROWING_TRIES:
            return None
        return cast.timeline.next_tick(dues.alarms, dues.expiry, {each.task for each in ready})

    def could_key_expire(self, by_fault: bool) -> bool:
        if not self._cast.is_timed or (expiry := self.dues().expiry) is None:
            return False
        return by_fault or self._cast.timeline.next_tick([], expiry, {NO_TASK}) is not None

    def note_passing_deadline(self) -> None:
        count = len(self._cast.tracer.expiries()) + len(self._cast.blocked)
        self._rival_deadlines = max(self._rival_deadlines, count)

    def speed_up_clock(self) -> None:
        """Steps take no time, so a loop that works until a certain time would never end."""
        cast = self._cast
        cast.assume(_SPED_UP, is_gap=True)
        self._late_readings += 1
        seconds = 0.001 * growth(self._late_readings)
        cast.timeline.move(Tick(cast.timeline.after(seconds), 0))
        cast.trace()
        cast.order_with_all()

    def begin(self, ready: list[Actor]) -> None:
        requests = [request for actor in self._cast.unfinished() for request in actor.requests]
        if not ready and not any(isinstance(request, Sleep) for request in requests):
            self._cast.idle_waits += 1
        self.held, self._trying = set(ready), []
        self._tick(ready)

    def _tick(self, held: Sequence[Actor]) -> bool:
        cast = self._cast
        if (tick := self.next_tick(held, dues := self.dues())) is None:
            return False
        if tick.to == dues.deadline:
            self.note_passing_deadline()
        cast.events[-1].waited += (tick.to - cast.timeline.now) / 1e6
        cast.timeline.move(tick)
        self._earlier = set(cast.actors.values())
        cast.history.append((TIME, NOTHING))
        cast.trace()
        return True

    def next_try(self, held: set[Actor]) -> Actor | None:
        """Time passes until something happens. Returns each poll that makes a try in vain on the way."""
        cast = self._cast
        while not cast.is_decided:
            cast.free_waiters()
            actors = (actor for actor in cast.actors.values() if actor.requests and actor not in held)
            woken = [actor for actor in actors if cast.is_ready(actor.requests[0])]
            # One that has made its try must be asleep before the next, or on its way there.
            polls = {*woken, *self._trying}
            if not polls or cast.history[-1][1].changes_data or not all(map(self._is_trying, polls)):
                break
            if woken:
                actor = woken[0]
                self._trying = list({*self._trying, actor})
                cast.idle_tries += not held
                cast.events[-1].has_tries = True
                if held and (retry := actor.requests[0].retry):
                    is_counting = retry.kind is Poll.COUNTING
                    cast.assume(_COUNTING if is_counting else _BOUNDED, is_gap=is_counting)
                cast.history.append((actor.name, NOTHING))
                return actor
            self._trying = []
            if not self._tick(list(held)):
                break
        self.held = None
        return None

    def _is_trying(self, actor: Actor) -> bool:
        is_helper = self._is_helper(actor)
        if not actor.requests:
            return is_helper and actor.is_over
        request = actor.requests[0]
        if is_helper and actor.parent:
            return actor.last_step is None or request.question in actor.parent.polling.delegated
        if isinstance(request, Join) and request.timeout is None:
            return self._is_helper(request.other)
        return _is_futile(request) or (actor in self._trying and actor.is_in_try(request))

    def _is_helper(self, actor: Actor) -> bool:
        """Whether it is a thread that a poll has started in the present try."""
        return actor not in self._earlier and actor.parent in self._trying and not actor.worker.is_loop

    def conclude(self) -> None:
        """Takes in a run that has ended well."""
        cast = self._cast
        if self._rival_deadlines and cast.timeline.may_hold:
            has_readings = any(READINGS in event.effect.observes for event in cast.events)
            if self._rival_deadlines + has_readings > 1:
                cast.learn(Trait.DEADLINES_COMPETE)


def _is_futile(request: Request) -> bool:
    """Whether it is part of a try that is made only so that the poll can run out."""
    retry = request.retry
    if retry is None or retry.kind is Poll.PURE:
        return False
    return retry.kind is Poll.BOUNDED or retry.repeats >= _COUNTED_TRIES
