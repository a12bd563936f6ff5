"""The actors of one run: how they begin and end, what they ask for, and which of them could go on."""

from __future__ import annotations

import threading
from collections.abc import Callable

from redlet.races import stalls
from redlet.races.actors import Actor
from redlet.races.effects import Effect
from redlet.races.lessons import Trait
from redlet.races.locks import Locks
from redlet.races.record import Record, Rules
from redlet.races.requests import Request, Send, Sleep, Timer
from redlet.races.retries import Retries
from redlet.races.steps import Failure
from redlet.races.threads import Abandoned, Worker
from redlet.races.timeline import Timeline, microseconds
from redlet.races.tracer import Tracer
from redlet.races.twins import Twins


class Cast(Record):
    """It is the `Stage` that their code calls."""

    def __init__(self, rules: Rules, timeline: Timeline, tracer: Tracer) -> None:
        super().__init__(rules, timeline, tracer)
        self.actors: dict[str, Actor] = {}
        self.openers: dict[Actor, Callable[[], object]] = {}
        self.polls = dict(rules.lessons.polls)
        self.locks = Locks(rules.lessons.locks)
        self.twins, self.retries = Twins(self, self.actors), Retries(self)
        self.crashed: set[int] = set()
        #: Whether an actor has waited for something that the scheduler cannot see.
        self.met_lock = False

    @property
    def actor_count(self) -> int:
        return len(self.actors)

    def add_task(self, index: int, worker: Worker, opener: Callable[[], object] | None) -> Actor:
        """`opener` is called at its first step, before its worker goes on."""
        name = str(index + 1)
        actor = self.actors[name] = Actor(self, name, index, worker)
        if opener:
            self.openers[actor] = opener
        return actor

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
            ancestor.polling.descendants[name], ancestor = len(self.history), ancestor.parent
        return child

    def admit(self, actor: Actor, request: Request) -> None:
        request.made_at = len(self.events)
        if self.events[-1].actor != actor.name:
            request.after = (len(self.events) - 1,)
        if self.rules.compares_twins:
            self.twins.compare_beginning(actor, request)
        request.not_before, request.period, actor.period = actor.wakes_at, actor.period, 0
        if request.question is not None:
            self.retries.consider(actor, request)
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
            if not isinstance(request, Timer) or self.is_ready(request):
                self.order_with_all()
        elif actor.is_timer and actor.parent and actor.parent.children[-1] is actor:
            # It leaves no trace, since redis-py sets such timers as often as its pools happen to reconnect.
            del self.actors[actor.name], actor.parent.children[-1]

    def finish(self, actor: Actor, error: BaseException | None = None) -> None:
        if self.crew.disbanded or actor.is_killed:
            return
        if error and not (self.failure or isinstance(error, Abandoned)):
            who = "a thread of " * (actor.parent is not None) + self.rules.names[actor.task]
            self.failure = Failure.raised(who, error)
        actor.end_poll()
        if actor.wakes_at > self.timeline.now:
            self.admit(actor, Request())
        actor.returned, actor.last_step = True, len(self.events) - 1
        if actor.parent:
            self.touch(Effect.writing(self.name_of(actor)))
        elif actor.worker.is_loop:
            # As in `asyncio.run`, what a coroutine has left in the background goes no further.
            self.kill([other for other in self.family(actor) if other.worker.is_loop and other.parent])

    def kill(self, actors: list[Actor]) -> None:
        for actor in actors:
            if not actor.is_over:
                if actor.requests:
                    self.order_with_all()
                actor.is_killed, actor.requests = True, []

    def unfinished(self) -> list[Actor]:
        return [actor for actor in self.actors.values() if not (actor.is_over or actor.is_daemon)]

    def is_at_end(self) -> bool:
        for actor in self.actors.values():  # noqa: SIM110, since it is asked at each step and `all` is slow
            if not (actor.is_daemon or actor.is_over):
                return False
        return True

    def family(self, member: Actor) -> list[Actor]:
        return [actor for actor in self.actors.values() if actor.task == member.task]

    def is_ready(self, request: Request) -> bool:
        now = self.timeline.now
        if request.is_parked or request.not_before > now:
            return False
        return (request.deadline is not None and request.deadline <= now) or request.is_met()

    def ready(self) -> list[Actor]:
        ready, order = [], self.rules.one_by_one
        for actor in self.actors.values():
            if not actor.started:
                if order is None or actor.task == min((a.task for a in self.unfinished()), key=order.index):
                    ready.append(actor)
            elif not actor.requests:
                self.met_lock = self.met_lock or (not actor.is_over and stalls.waits_on_python(actor))
            elif actor.worker in self.crew.running:
                continue
            elif self.is_ready(request := actor.requests[0]):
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

    def conclude(self) -> None:
        """Takes in a run that has ended well."""
        if not (shared := self.locks.shared(self.events)):
            return
        if sites := [site.number for site, matters in shared.items() if matters]:
            self.learn_locks(sites)
        for package in sorted({str(site.package) for site in shared}):
            self.assume(f"The Python locks of {package} were taken to make no difference.", is_gap=False)

    def dismiss(self) -> None:
        """Undoes the circles of references, for which the collector would take much of a search's time."""
        self.actors.clear()
        self.openers.clear()
        del self.twins, self.retries

    def free_waiters(self) -> None:
        """Works out whom the last step has set free."""
        if self.blocked:
            self.note_unblocked()
        if self.retries.are_any:
            self.retries.wake(self.actors.values())
