"""Gives actors their steps: it works out which moves there are, asks a chooser for one, and makes it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from redlet.races import stalls, variables
from redlet.races.actors import Actor
from redlet.races.effects import ANYTHING, CLOCK, NOTHING, READINGS, Effect
from redlet.races.faults import Faults
from redlet.races.lessons import Learnt, Lessons, Poll, Trait
from redlet.races.polling import Found, disturbs
from redlet.races.requests import Connection, Request, Send, Sleep, Timer
from redlet.races.spare_threads import SpareThreads
from redlet.races.steps import (
    CRASH,
    EXPIRE,
    LOST_REPLY,
    NO_TASK,
    TIME,
    Chooser,
    Event,
    Failure,
    Twin,
    actor_of,
    is_hold,
)
from redlet.races.threads import Abandoned, Crew, Worker
from redlet.races.timeline import NO_ROOM, Alarm, Tick, Timeline, microseconds
from redlet.races.tracer import Tracer

# When all actors wait, time passes. If that has changed no data this many times in a row, it never will.
_MOST_IDLE_WAITS = 200
# A poll that counts its tries gets every order for this many of them.
_COUNTED_TRIES = 5
# After max_steps tries in vain its sleeps grow, to outlast any timeout: by 80 million times in all.
_GROWING_TRIES, _GROWTH = 100, 1.2

_COUNTING = (
    f"A loop counts its tries while it waits. Past the first {_COUNTED_TRIES} it was not tried with every "
    "count, only with the highest that the time allows."
)
_HURRIED = "A loop made more than max_steps tries in vain, and its sleeps were then lengthened."
_SPED_UP = "Tasks took half of max_steps while they read the clock, which was then made to run faster."
_BOUNDED = "A poll that can give up was tried with the fewest and the most tries that the time allows."
_PURE = "The tries of a poll were skipped while neither its variables nor what it reads had changed."


class Rules(NamedTuple):
    """What is the same for each run of a search."""

    names: Sequence[str]
    #: For each task, the index of the first that is the same function.
    kinds: Sequence[int]
    max_steps: int
    lessons: Lessons
    #: Whether to see that tasks which are the same function begin alike.
    compares_twins: bool
    #: If given, only these tasks run, each after the end of the one before.
    one_by_one: Sequence[int] | None
    spares: SpareThreads
    #: The tokens of each loop that has seemed to be a poll, by its sites.
    tokens: dict[frozenset[int], frozenset[bytes]]


class _Dues(NamedTuple):
    """What is due, in the run's time."""

    alarms: list[Alarm]
    #: The first deadline of a key, and the first of a key or a blocked command.
    expiry: int | None
    deadline: int | None


class Scheduler:
    def __init__(
        self, rules: Rules, chooser: Chooser, timeline: Timeline, tracer: Tracer, faults: Faults
    ) -> None:
        self._rules, self._chooser, self._tracer, self._faults = rules, chooser, tracer, faults
        self.timeline, self.polls = timeline, dict(rules.lessons.polls)
        self._is_timed = self.knows(Trait.TIMED)
        self._splits_starts = self._is_timed or self.knows(Trait.STARTS_MATTER)
        tracer.minds_deadlines = self.knows(Trait.DEADLINES_COMPETE)
        self._has_twins = not self.knows(Trait.UNEQUAL) and len(set(rules.kinds)) < len(rules.kinds)
        self.events: list[Event] = []
        self.failure: Failure | None = None
        #: What ends the run without a verdict.
        self.stop: Exception | None = None
        #: Each with whether it leaves the search incomplete.
        self.assumptions: dict[str, bool] = {}
        self.crashed: set[int] = set()
        #: Whether a sleep has taken no time, because the time seemed to make no difference.
        self.has_ignored_sleep = False
        #: Whether an actor has waited for something that the scheduler cannot see.
        self.met_lock = False
        #: Whether commands have run outside any step since the last one.
        self.has_stray_commands = False
        self.crew = Crew(self, rules.spares)
        self.actors: dict[str, Actor] = {}
        self._openers: dict[Actor, Callable[[], object]] = {}
        #: The step's effect as polls see it. For the search it may be wider.
        self._history: list[tuple[str, Effect]] = []
        #: The connections whose command is blocked, each with the keys that it waits on.
        self._blocked: dict[Connection, Effect] = {}
        self._users: dict[Connection, int] = {}
        self._things: dict[int, tuple[object, Hashable]] = {}
        self._beginnings: dict[int, Hashable] = {}
        self._starting: Actor | None = None
        #: While time is passing: the actors that it holds up.
        self._held: set[Actor] | None = None
        #: And the polls that have tried since it last moved.
        self._trying: list[Actor] = []
        self._last_connection: Connection | None = None
        self._changes = self._idle_waits = self._idle_tries = 0
        self._has_nudged = self._has_ended = False
        #: For a hold-up before the next step.
        self._room = NO_ROOM
        #: The most deadlines that the engine has had as one of them passed.
        self._rival_deadlines = 0
        self._late_readings = 0

    def add_task(self, index: int, worker: Worker, opener: Callable[[], object] | None) -> Actor:
        """`opener` is called at its first step, before its worker goes on."""
        actor = self.actors[str(index + 1)] = Actor(self, str(index + 1), index, worker)
        if opener:
            self._openers[actor] = opener
        return actor

    @property
    def work(self) -> int:
        """How many requests have been carried out, tries in vain too."""
        return len(self._history)

    def run(self) -> None:
        self._note_deadlines()
        try:
            if (hanging := self.crew.work()) and not self.failure:
                self.failure = stalls.hanging(hanging, self._unfinished(), self._rules.names)
        finally:
            self.crew.disband()
        self.met_lock |= self.crew.met_lock
        if self._rival_deadlines and not (self.failure or self.stop or self.knows(Trait.DEADLINES_COMPETE)):
            has_readings = any(READINGS in event.effect.observes for event in self.events)
            if self._rival_deadlines + has_readings > 1 and self.timeline.may_hold:
                self.stop = Learnt(self._rules.lessons.with_traits(Trait.DEADLINES_COMPETE))

    # What actors call.

    @property
    def actor_count(self) -> int:
        return len(self.actors)

    def knows(self, trait: Trait) -> bool:
        return trait in self._rules.lessons.traits

    def learn(self, trait: Trait) -> None:
        if not (self.knows(trait) or self.stop or self.crew.disbanded):
            self.stop = Learnt(self._rules.lessons.with_traits(trait))

    def assume(self, sentence: str, is_gap: bool) -> None:
        self.assumptions[sentence] = is_gap

    def name_of(self, thing: object, lasting: Hashable = None) -> Hashable:
        """What stands for an object of Python's in an effect. A name that lasts is the same in every run."""
        return self._things.setdefault(id(thing), (thing, lasting or object()))[1]

    def touch(self, effect: Effect) -> None:
        """Adds to what the present step has done."""
        if self.events and not self.crew.disbanded:
            event = self.events[-1]
            event.effect = event.effect.joined(effect)
            actor, known = self._history[-1]
            self._history[-1] = actor, known.joined(effect)

    def untraced(self, action: Callable[[], None]) -> None:
        """For commands that are no step, and must not count as a part of one."""
        self._trace()
        action()
        self._tracer.take()

    def ignore_time(self, seconds: float = 0, due: int | None = None) -> None:
        if not self._is_timed and not self.timeline.ignore(seconds, due):
            self.learn(Trait.TIMED)

    def hire(self, body: Callable[[], None], thread: threading.Thread | None = None) -> Worker:
        return self.crew.hire(body, thread)

    def spawn(self, parent: Actor, worker: Worker, is_daemon: bool) -> Actor:
        self.timeline.is_lone = False
        return self._add_child(parent, worker, is_daemon)

    def helper(self, parent: Actor) -> Actor:
        """An actor with no code, which is over once its requests have been carried out."""
        helper = self._add_child(parent, parent.worker, is_daemon=True)
        helper.returned = True
        return helper

    def _add_child(self, parent: Actor, worker: Worker, is_daemon: bool) -> Actor:
        name = f"{parent.name}_{len(parent.children) + 1}"
        child = self.actors[name] = Actor(self, name, parent.task, worker, parent)
        child.started, child.is_daemon, child.is_killed = True, is_daemon, parent.is_killed
        child.wakes_at = parent.wakes_at
        self.name_of(child, name)
        parent.children.append(child)
        parent.reading_history = None
        ancestor: Actor | None = parent
        while ancestor:
            ancestor.polling.descendants[name], ancestor = len(self._history), ancestor.parent
        return child

    def admit(self, actor: Actor, request: Request) -> None:
        request.made_at = len(self.events)
        if self.events[-1].actor != actor.name:
            request.after = (len(self.events) - 1,)
        if self._rules.compares_twins and self._has_twins and not actor.parent and actor.last_step is None:
            self._compare_beginnings(actor, request)
        request.not_before, request.period, actor.period = actor.wakes_at, actor.period, 0
        if request.question is not None:
            self._consider_poll(actor, request)
        if request.timeout is not None:
            request.deadline = max(self.timeline.now, actor.wakes_at) + microseconds(request.timeout)
            if request.timeout and not request.is_met():
                self.ignore_time(due=request.deadline)
        if isinstance(request, Sleep) and (actor.parent or actor.children):
            # Nothing holds up a task for the sleeps of its own threads, so not every order can happen.
            self.learn(Trait.TIMED)
        actor.requests.append(request)

    def withdraw(self, actor: Actor, request: Request) -> None:
        if request not in actor.requests:
            return
        actor.requests.remove(request)
        if isinstance(request, Send):
            # It could also have been cancelled once its command had run, before the reply was read.
            self.learn(Trait.RESUMPTIONS_MATTER)
        if request.made_at < len(self.events):
            if not isinstance(request, Timer) or self._is_ready(request):
                self._order_with_all()
        elif actor.is_timer and actor.parent and actor.parent.children[-1] is actor:
            # It leaves no trace, since redis-py sets such timers as often as its pools happen to reconnect.
            del self.actors[actor.name], actor.parent.children[-1]

    def finish(self, actor: Actor, error: BaseException | None = None) -> None:
        if self.crew.disbanded or actor.is_killed:
            return
        if error and not (self.failure or isinstance(error, Abandoned)):
            who = "a thread of " * (actor.parent is not None) + self._rules.names[actor.task]
            self.failure = Failure.raised(who, error)
        self.events[-1].only_ends = actor.has_just_released and self.events[-1].actor == actor.name
        if actor.wakes_at > self.timeline.now:
            self.admit(actor, Request())
        actor.returned, actor.last_step = True, len(self.events) - 1
        if actor.parent:
            self.touch(Effect.writing(self.name_of(actor)))
        elif actor.worker.is_loop:
            # As in `asyncio.run`, what a coroutine has left in the background goes no further.
            self._kill([other for other in self._family(actor) if other.worker.is_loop and other.parent])

    # Steps.

    @property
    def is_decided(self) -> bool:
        return bool(self.failure or self.stop or self._has_ended)

    def advance(self, others_may_return: bool) -> Worker | None:
        while not self.is_decided:
            if worker := self._continue_step():
                return worker
            self._conclude_step()
            if self.is_decided:
                break
            unfinished = self._unfinished()
            if not (unfinished or self._faults.pending):
                if self._could_key_expire():
                    # It could, had another actor been the last to end.
                    self._order_with_all()
                self._kill(list(self.actors.values()))
                self._has_ended = True
            elif len(self.events) >= self._rules.max_steps:
                self.failure = stalls.endless(unfinished, self._rules.names, len(self.events))
            elif choices := self._choices(ready := self._ready()):
                move = self._chooser.choose(self.events, choices, self._twins(ready))
                if worker := self._make(move, choices, ready):
                    return worker
            elif not self._break_stall(others_may_return):
                break
        return None

    def _unfinished(self) -> list[Actor]:
        return [actor for actor in self.actors.values() if not (actor.is_over or actor.is_daemon)]

    def _family(self, member: Actor) -> list[Actor]:
        return [actor for actor in self.actors.values() if actor.task == member.task]

    def _is_ready(self, request: Request) -> bool:
        now = self.timeline.now
        if request.is_parked or request.not_before > now:
            return False
        return (request.deadline is not None and request.deadline <= now) or request.is_met()

    def _ready(self) -> list[Actor]:
        ready, order = [], self._rules.one_by_one
        for actor in self.actors.values():
            if not actor.started:
                if order is None or actor.task == min((a.task for a in self._unfinished()), key=order.index):
                    ready.append(actor)
            elif not actor.requests:
                self.met_lock = self.met_lock or (not actor.is_over and stalls.waits_on_python(actor))
            elif actor.worker in self.crew.running:
                continue
            elif self._is_ready(request := actor.requests[0]):
                ready.append(actor)
                if request.was_waiting:
                    request.was_waiting = False
                    # Any of several writes could have woken this poll, so it races with each of them.
                    if not (request.retry and len(request.retry.reads) > 2):
                        request.after += (len(self.events) - 1,)
                    request.retry = None
            else:
                request.was_waiting = True
        return ready

    def _choices(self, ready: list[Actor]) -> list[str]:
        choices = [actor.name for actor in ready]
        if self._is_timed:
            dues = self._dues()
            self._room = self.timeline.room(dues.alarms, dues.deadline, {actor.task for actor in ready})
            if unstarted := [actor.name for actor in ready if not actor.started]:
                # Tasks begin at time 0.
                return unstarted + self._faults.of_steps([(name, None) for name in unstarted])
            if self._next_tick(ready, dues):
                choices.append(TIME)
        if self._faults.pending and not self._unfinished():
            return self._faults.pending
        if choices and self._faults.are_left:
            steps = [(actor.name, actor.requests[0] if actor.started else None) for actor in ready]
            choices += self._faults.of_steps(steps) + self._faults.of_the_world()
        return choices + self._faults.pending

    def _twins(self, ready: list[Actor]) -> dict[str, Twin]:
        """Tasks that are the same function are alike until one writes, if they read at the same times."""
        twins: dict[str, Twin] = {}
        if self._has_twins:
            firsts: dict[Hashable, Actor] = {}
            last = self.actors.get(self.events[-1].actor) if self.events else None
            for actor in [last, *ready] if last in ready else ready:
                if actor and actor.parent is None and actor.reading_history is not None:
                    first = firsts.setdefault((self._rules.kinds[actor.task], actor.reading_history), actor)
                    if first is not actor:
                        steps = [each.first_step for each in (first, actor) if each.first_step is not None]
                        twins[actor.name] = Twin(first.name, min(steps, default=None))
        return twins

    def _compare_beginnings(self, actor: Actor, request: Request) -> None:
        """Equal tasks may each have taken something of their own, such as a number, as they began."""
        beginning = variables.state().values, isinstance(request, Send) and request.question
        if self._beginnings.setdefault(self._rules.kinds[actor.task], beginning) != beginning:
            self.learn(Trait.UNEQUAL)

    def _make(self, move: str, choices: list[str], ready: list[Actor]) -> Worker | None:
        event = Event(move, choices, actor_of(move))
        self.events.append(event)
        self._history.append((event.actor, NOTHING))
        if (actor := self.actors.get(event.actor)) is None:
            event.effect = ANYTHING
            if move == TIME:
                self._begin_passing_time(ready)
            elif is_hold(move):
                event.waited = self.timeline.hold(int(move[1:]), self._room) / 1e6
            else:
                if move[0] == EXPIRE:
                    self._note_passing_deadline()
                self._trace(self._faults.strike(move, event))
            return None
        event.task, event.room = actor.task, self._room
        if actor.first_step is None:
            actor.first_step = len(self.events) - 1
        if actor.reading_history is not None:
            actor.reading_history += (self._changes,)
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
        if opener := self._openers.get(actor):
            opener()
        return actor.worker

    def _continue_step(self) -> Worker | None:
        if self._held is not None:
            return self._go_on_passing_time(self._held)
        actor, self._starting = self._starting, None
        if not (actor and actor.requests and self._is_ready(actor.requests[0])):
            return None
        # Unless that matters, a task's first step runs from its start through its first request.
        is_one_step = isinstance(actor.requests[0], Sleep) or not (self._splits_starts or actor.children)
        return self._perform(actor, self.events[-1]) if is_one_step else None

    def _perform(self, actor: Actor, event: Event) -> Worker | None:
        request = actor.requests[0]
        event.place, event.after = request.place, request.after
        if actor.wakes_at and actor.polling.repeats(request.question):
            # A poll comes to every later moment by its own sleeps.
            event.room = NO_ROOM
        try:
            request.perform(event)
        except Exception as error:
            request.error, event.reply = error, f"({type(error).__name__})"
        effect = self._trace(actor.uses.joined(request.effect))
        actor.last_step, self._last_connection = len(self.events) - 1, request.connection
        if request.connection:
            self._users[request.connection] = actor.task
            if isinstance(request, Send) and request.blocked:
                self._note_blocked(request.connection, effect)
        if not request.is_aside:
            actor.polling.note(request.question, effect, len(self._history) - 1)
        if isinstance(request, Sleep) and request.deadline is None:
            if self._is_timed:
                request.deadline, request.after = self.timeline.after(request.seconds), ()
                event.begins_sleep = True
                return None
            self.has_ignored_sleep = True
            self.ignore_time(request.seconds)
        del actor.requests[0]
        if request.resume:
            request.resume()
        return None if actor.returned and not request.resume else actor.worker

    def _trace(self, more: Effect = NOTHING) -> Effect:
        """Adds what the engine has done to the present step."""
        effect = more.joined(self._tracer.take())
        self.touch(effect)
        if effect.changes_data:
            self._idle_waits = self._idle_tries = 0
            self._has_nudged = False
            self._note_deadlines()
        if CLOCK in effect.observes:
            self.learn(Trait.TIMED)
        return effect

    def _note_deadlines(self) -> None:
        if not self._is_timed and (expiry := self._tracer.next_expiry()) is not None:
            self.ignore_time(due=self.timeline.of_expiry(expiry))

    def _note_blocked(self, connection: Connection, effect: Effect) -> None:
        """Waiters are served in order, so to join or leave a key's queue is to write the key."""
        self._blocked[connection] = Effect.writing(*effect.keys)
        self.touch(self._blocked[connection])
        if (timeout := self._tracer.next_timeout()) is not None:
            self.ignore_time(due=self.timeline.of_timeout(timeout))
            if self._tracer.minds_deadlines:
                self.touch(Effect.writing(READINGS))

    def _order_with_all(self) -> None:
        """For a step that takes away another actor's turn."""
        if self.events and not self.crew.disbanded:
            self.events[-1].effect = self.events[-1].effect.joined(ANYTHING)

    def _conclude_step(self) -> None:
        """Works out whom the last step has set free."""
        if not self.events:
            return
        if self.has_stray_commands:
            self.has_stray_commands = False
            self._trace()
        self._free_waiters()
        event = self.events[-1]
        if len(self.events) * 2 > self._rules.max_steps and READINGS in event.effect.observes:
            self._speed_up_clock()
        if event.effect.alters or event.move != event.actor:
            self._changes += 1
            if actor := self.actors.get(event.actor):
                actor.reading_history = None

    def _free_waiters(self) -> None:
        for connection, queue in list(self._blocked.items()) if self._blocked else ():
            connection.update_status()
            if not connection.is_blocked:
                del self._blocked[connection]
                self.touch(queue)
        name, effect = self._history[-1]
        if effect.alters:
            for actor in self.actors.values():
                for request in actor.requests:
                    if request.retry and actor.name != name and disturbs(effect, request.retry.reads):
                        self._unpark(request)

    # Faults.

    def _strike(self, actor: Actor, fault: str, event: Event) -> None:
        if fault == LOST_REPLY and self._last_connection:
            event.fault = "(the reply is lost)"
            self._last_connection.drop()
        elif fault == CRASH:
            event.fault = "(crashes)"
            self.crashed.add(actor.task)
            actor.requests.clear()
            actor.is_killed = True
            self._kill(self._family(actor))
            for connection, user in self._users.items():
                if user == actor.task:
                    connection.drop()

    def _kill(self, actors: list[Actor]) -> None:
        for actor in actors:
            if not actor.is_over:
                if actor.requests:
                    self._order_with_all()
                actor.is_killed, actor.requests = True, []

    # Polls.

    def _consider_poll(self, actor: Actor, request: Request) -> None:
        verdict = actor.polling.consider(request.question, request.commands, self._history)
        if isinstance(verdict, Found):
            self.stop = self.stop or Learnt(self._lessons_with(verdict, actor))
        elif verdict and verdict.kind is Poll.PURE:
            request.retry, request.is_parked = verdict, True
            self.assume(_PURE, is_gap=False)
        elif verdict:
            self.learn(Trait.TIMED)
            request.retry = verdict
            now = self.timeline.now
            wait = max(request.not_before - now, microseconds(verdict.seconds))
            if (excess := self._idle_tries - self._rules.max_steps) > 0:
                self.assume(_HURRIED, is_gap=True)
                wait = microseconds(wait / 1e6 * _GROWTH ** min(excess, _GROWING_TRIES))
            request.not_before = now + wait

    def _lessons_with(self, poll: Found, actor: Actor) -> Lessons:
        """A loop with tokens must be found twice, to see that they are new in each run."""
        lessons, earlier = self._rules.lessons, self._rules.tokens.get(poll.sites)
        if poll.tokens and not (actor.has_drawn or self.knows(Trait.LITERAL)):
            self._rules.tokens[poll.sites] = poll.tokens
            if earlier is None:
                return lessons
            if earlier & poll.tokens:
                return lessons.with_traits(Trait.LITERAL)
        return lessons.with_polls(poll.sites, poll.kind)

    def _unpark(self, request: Request) -> None:
        """The poll tries again when the sleep that it would now be in is over."""
        if request.is_parked and request.period and (late := self.timeline.now - request.not_before) > 0:
            request.not_before += -(-late // request.period) * request.period
        if not request.is_parked:
            request.retry = None
        request.is_parked = False

    def _is_futile(self, request: Request) -> bool:
        """Whether it is part of a try that is made only so that the poll can run out."""
        retry = request.retry
        if retry is None or retry.kind is Poll.PURE:
            return False
        return retry.kind is Poll.BOUNDED or retry.repeats >= _COUNTED_TRIES

    # Time.

    def _next_tick(self, ready: Sequence[Actor], dues: _Dues) -> Tick | None:
        # The loop runs a timer that is due before any that is due later.
        if any(actor.is_timer for actor in ready):
            return None
        if self._idle_waits >= _MOST_IDLE_WAITS or self._idle_tries >= self._rules.max_steps + _GROWING_TRIES:
            return None
        return self.timeline.next_tick(dues.alarms, dues.expiry, {each.task for each in ready})

    def _dues(self) -> _Dues:
        timeline, alarms = self.timeline, []
        for actor in self.actors.values():
            for request in actor.requests[:1]:
                if request.is_parked:
                    continue
                if request.not_before > timeline.now:
                    alarms.append(Alarm(request.not_before, poller=actor.task))
                elif request.deadline is not None and not self._is_ready(request):
                    alarms.append(Alarm(request.deadline, actor.task if isinstance(request, Sleep) else None))
        if (expiry := self._tracer.next_expiry()) is not None:
            expiry = timeline.of_expiry(expiry)
        if (timeout := self._tracer.next_timeout()) is None:
            return _Dues(alarms, expiry, expiry)
        timeout = timeline.of_timeout(timeout)
        return _Dues([*alarms, Alarm(timeout)], expiry, min(timeout, expiry or timeout))

    def _could_key_expire(self) -> bool:
        if not self._is_timed or (expiry := self._dues().expiry) is None:
            return False
        return self._faults.may_expire or self.timeline.next_tick([], expiry, {NO_TASK}) is not None

    def _note_passing_deadline(self) -> None:
        count = len(self._tracer.expiries()) + len(self._blocked)
        self._rival_deadlines = max(self._rival_deadlines, count)

    def _speed_up_clock(self) -> None:
        """Steps take no time, so a loop that works until a certain time would never end."""
        self.assume(_SPED_UP, is_gap=True)
        self._late_readings += 1
        seconds = 0.001 * _GROWTH ** min(self._late_readings, _GROWING_TRIES)
        self.timeline.move(Tick(self.timeline.after(seconds), 0))
        self._trace()
        self._order_with_all()

    def _begin_passing_time(self, ready: list[Actor]) -> None:
        requests = [request for actor in self._unfinished() for request in actor.requests]
        if not ready and not any(isinstance(request, Sleep) for request in requests):
            self._idle_waits += 1
        self._held, self._trying = set(ready), []
        self._tick(ready)

    def _tick(self, held: Sequence[Actor]) -> bool:
        if (tick := self._next_tick(held, dues := self._dues())) is None:
            return False
        if tick.to == dues.deadline:
            self._note_passing_deadline()
        self.events[-1].waited += (tick.to - self.timeline.now) / 1e6
        self.timeline.move(tick)
        self._history.append((TIME, NOTHING))
        self._trace()
        return True

    def _go_on_passing_time(self, held: set[Actor]) -> Worker | None:
        """Time passes until something happens. Tries in vain are made on the way, within the one step."""
        while not self.is_decided:
            self._free_waiters()
            actors = (actor for actor in self.actors.values() if actor.requests and actor not in held)
            woken = [actor for actor in actors if self._is_ready(actor.requests[0])]
            # One that has made its try must be asleep before the next, or on its way there.
            polls = {*woken, *self._trying}
            if not polls or self._history[-1][1].changes_data or not all(map(self._is_trying, polls)):
                break
            if woken:
                actor = woken[0]
                self._trying = list({*self._trying, actor})
                self._idle_tries += not held
                self.events[-1].has_tries = True
                if held and (retry := actor.requests[0].retry):
                    is_counting = retry.kind is Poll.COUNTING
                    self.assume(_COUNTING if is_counting else _BOUNDED, is_gap=is_counting)
                self._history.append((actor.name, NOTHING))
                return self._perform(actor, Event(actor.name, [], actor.name))
            self._trying = []
            if not self._tick(list(held)):
                break
        self._held = None
        return None

    def _is_trying(self, actor: Actor) -> bool:
        if not actor.requests:
            return False
        request = actor.requests[0]
        is_in_try = type(request) is Request or actor.polling.repeats(request.question)
        return self._is_futile(request) or (is_in_try and actor in self._trying)

    def _break_stall(self, others_may_return: bool) -> bool:
        """No move can be made. Returns whether that has changed."""
        requests = [request for actor in self.actors.values() for request in actor.requests]
        parked = [request for request in requests if request.is_parked]
        deadlines = [request.deadline for request in requests]
        deadlines += [self._tracer.next_timeout(), self._tracer.next_expiry()]
        if not self._is_timed and (parked or any(deadline is not None for deadline in deadlines)):
            self.learn(Trait.TIMED)
        elif parked and not self._has_nudged:
            # A loop may also look at something of Python's, such as a flag, so each gets one more try.
            self._has_nudged = True
            self._order_with_all()
            for request in parked:
                self._unpark(request)
            return True
        elif not others_may_return:
            if stalls.is_freed_from_outside(requests):
                self.assume(stalls.OUTSIDE_THREAD, is_gap=True)
                return True
            self.failure = stalls.blocked(self._unfinished(), self._rules.names)
        return False
