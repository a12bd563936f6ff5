"""Gives actors their steps: it works out which moves there are, asks a chooser for one, and makes it."""

from __future__ import annotations

from redlet.races import stalls
from redlet.races.actors import Actor
from redlet.races.cast import Cast
from redlet.races.effects import ANYTHING, NOTHING, READINGS
from redlet.races.faults import Faults
from redlet.races.lessons import Trait
from redlet.races.passage import Passage
from redlet.races.requests import Connection, Send, Sleep
from redlet.races.steps import CRASH, EXPIRE, LOST_REPLY, TIME, Chooser, Event, actor_of, is_hold
from redlet.races.threads import Worker
from redlet.races.timeline import NO_ROOM


class Scheduler:
    def __init__(self, cast: Cast, chooser: Chooser, faults: Faults) -> None:
        self._cast, self._chooser, self._faults, self._passage = cast, chooser, faults, Passage(cast)
        self._splits_starts = cast.is_timed or cast.knows(Trait.STARTS_MATTER)
        self._starting: Actor | None = None
        #: The task that last used each connection, and the connection of the last step.
        self._users: dict[Connection, int] = {}
        self._last_connection: Connection | None = None
        #: For a hold-up before the next step.
        self._room = NO_ROOM

    def run(self) -> None:
        cast = self._cast
        cast.note_deadlines()
        try:
            if (hanging := cast.crew.work(self)) and not cast.failure:
                cast.failure = stalls.hanging(hanging, cast.unfinished(), cast.rules.names)
            if not cast.failure:
                cast.conclude()
                self._passage.conclude()
        finally:
            cast.crew.disband()
        cast.met_lock |= cast.crew.met_lock

    @property
    def is_decided(self) -> bool:
        return self._cast.is_decided

    def advance(self, others_may_return: bool) -> Worker | None:
        cast = self._cast
        while not cast.is_decided:
            if worker := self._continue_step():
                return worker
            self._conclude_step()
            if cast.is_decided:
                break
            if cast.is_at_end() and not self._faults.pending:
                if self._passage.could_key_expire(self._faults.may_expire):
                    # It could, had another actor been the last to end.
                    cast.order_with_all()
                cast.kill(list(cast.actors.values()))
                cast.has_ended = True
            elif len(cast.events) >= cast.rules.max_steps:
                cast.failure = stalls.endless(cast.unfinished(), cast.rules.names, len(cast.events))
            elif choices := self._choices(ready := cast.ready()):
                move = self._chooser.choose(cast.events, choices, cast.twins.among(ready))
                if worker := self._make(move, choices, ready):
                    return worker
            elif not self._break_stall(others_may_return):
                break
        return None

    def _choices(self, ready: list[Actor]) -> list[str]:
        cast = self._cast
        choices = [actor.name for actor in ready]
        if cast.is_timed:
            dues = self._passage.dues()
            self._room = cast.timeline.room(dues.alarms, dues.deadline, {actor.task for actor in ready})
            if unstarted := [actor.name for actor in ready if not actor.started]:
                # Tasks begin at time 0.
                return unstarted + self._faults.of_steps([(name, None) for name in unstarted])
            if self._passage.next_tick(ready, dues):
                choices.append(TIME)
        if self._faults.pending and cast.is_at_end():
            return self._faults.pending
        if self._faults.are_left and choices:
            steps = [(actor.name, actor.requests[0] if actor.started else None) for actor in ready]
            choices += self._faults.of_steps(steps) + self._faults.of_the_world()
        return choices + self._faults.pending

    def _make(self, move: str, choices: list[str], ready: list[Actor]) -> Worker | None:
        cast = self._cast
        event = Event(move, choices, actor_of(move))
        cast.events.append(event)
        cast.history.append((event.actor, NOTHING))
        if (actor := cast.actors.get(event.actor)) is None:
            event.effect = ANYTHING
            if move == TIME:
                self._passage.begin(ready)
            elif is_hold(move):
                event.waited = cast.timeline.hold(int(move[1:]), self._room) / 1e6
            else:
                if move[0] == EXPIRE:
                    self._passage.note_passing_deadline()
                cast.trace(self._faults.strike(move, event))
            return None
        event.task, event.room = actor.task, self._room
        if actor.first_step is None:
            actor.first_step = len(cast.events) - 1
        worker = self._perform(actor, event) if actor.started else self._start(actor, move)
        if move != actor.name:
            self._faults.spend()
            self._strike(actor, move[-1], event)
        return worker

    def _start(self, actor: Actor, move: str) -> Worker | None:
        actor.started = True
        if move != actor.name:
            return None
        self._starting = actor
        if opener := self._cast.openers.get(actor):
            opener()
        return actor.worker

    def _continue_step(self) -> Worker | None:
        if (held := self._passage.held) is not None:
            if (poll := self._passage.next_try(held)) is None:
                return None
            self._cast.twins.note_try(poll)
            return self._perform(poll, Event(poll.name, [], poll.name))
        actor, self._starting = self._starting, None
        if not (actor and actor.requests and self._cast.is_ready(actor.requests[0])):
            return None
        # Unless that matters, a task's first step runs from its start through its first request.
        is_one_step = isinstance(actor.requests[0], Sleep) or not (self._splits_starts or actor.children)
        return self._perform(actor, self._cast.events[-1]) if is_one_step else None

    def _perform(self, actor: Actor, event: Event) -> Worker | None:
        cast = self._cast
        request = actor.requests[0]
        event.place, event.after = request.place, request.after
        if actor.wakes_at and actor.polling.repeats(request.question):
            # A poll comes to every later moment by its own sleeps.
            event.room = NO_ROOM
        try:
            request.perform(event)
        except Exception as error:
            request.error, event.reply = error, f"({type(error).__name__})"
        effect = cast.trace(actor.uses.joined(request.effect))
        actor.last_step, self._last_connection = len(cast.events) - 1, request.connection
        if request.connection:
            self._users[request.connection] = actor.task
            if isinstance(request, Send) and request.blocked:
                cast.note_blocked(request.connection, effect)
        if not request.is_aside:
            actor.polling.note(request.question, effect, len(cast.history) - 1)
            if actor.parent and request.question is not None and not effect.changes_data:
                actor.parent.polling.delegated.add(request.question)
        if isinstance(request, Sleep) and request.deadline is None:
            if cast.is_timed:
                request.deadline, request.after = cast.timeline.after(request.seconds), ()
                event.begins_sleep = True
                return None
            cast.has_ignored_sleep = True
            cast.ignore_time(request.seconds)
        del actor.requests[0]
        if request.resume:
            request.resume()
        return None if actor.returned and not request.resume else actor.worker

    def _conclude_step(self) -> None:
        cast = self._cast
        if not cast.events:
            return
        if cast.has_stray_commands:
            cast.has_stray_commands = False
            cast.trace()
        cast.free_waiters()
        event = cast.events[-1]
        if len(cast.events) * 2 > cast.rules.max_steps and READINGS in event.effect.observes:
            self._passage.speed_up_clock()
        cast.twins.note_step(event)

    def _strike(self, actor: Actor, fault: str, event: Event) -> None:
        cast = self._cast
        if fault == LOST_REPLY and self._last_connection:
            event.fault = "(the reply is lost)"
            self._last_connection.drop()
        elif fault == CRASH:
            event.fault = "(crashes)"
            cast.crashed.add(actor.task)
            actor.requests.clear()
            actor.is_killed = True
            cast.kill(cast.family(actor))
            for connection, user in self._users.items():
                if user == actor.task:
                    connection.drop()

    def _break_stall(self, others_may_return: bool) -> bool:
        """No move can be made. Returns whether that has changed."""
        cast = self._cast
        requests = [request for actor in cast.actors.values() for request in actor.requests]
        parked = [request for request in requests if request.is_parked]
        deadlines = [request.deadline for request in requests]
        deadlines += [cast.tracer.next_timeout(), cast.tracer.next_expiry()]
        if not cast.is_timed and (parked or any(deadline is not None for deadline in deadlines)):
            cast.learn(Trait.TIMED)
        elif parked and not cast.has_nudged:
            # A loop may also look at something of Python's, such as a flag, so each gets one more try.
            cast.has_nudged = True
            cast.order_with_all()
            for request in parked:
                cast.retries.unpark(request)
            return True
        elif not others_may_return:
            if stalls.is_freed_from_outside(requests):
                cast.assume(stalls.OUTSIDE_THREAD, is_gap=True)
                return True
            cast.failure = stalls.blocked(cast.unfinished(), cast.rules.names)
        return False
