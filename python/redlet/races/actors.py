"""An actor within one run, and how its code hands a request to the scheduler."""

from __future__ import annotations

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from random import Random
from types import FrameType
from typing import Any, Protocol

from redlet.races import frames
from redlet.races.effects import NOTHING, Effect
from redlet.races.lessons import Poll, Trait
from redlet.races.locks import Locks
from redlet.races.polling import Polling
from redlet.races.requests import Look, Request, Sleep, Wait
from redlet.races.steps import Event
from redlet.races.threads import Abandoned, Worker, current_worker
from redlet.races.timeline import Timeline, microseconds


class Stage(Protocol):
    """What an actor's code needs of its run."""

    timeline: Timeline
    events: list[Event]
    polls: dict[int, Poll]
    locks: Locks

    def knows(self, trait: Trait) -> bool: ...
    def learn(self, trait: Trait) -> None: ...
    def learn_locks(self, sites: Iterable[int]) -> None: ...
    def assume(self, sentence: str, is_gap: bool) -> None: ...
    def admit(self, actor: Actor, request: Request) -> None: ...
    def withdraw(self, actor: Actor, request: Request) -> None: ...
    def touch(self, effect: Effect) -> None: ...
    def widen(self, effect: Effect) -> None: ...
    def name_of(self, thing: object, lasting: Hashable = None) -> Hashable: ...
    def ignore_time(self, seconds: float = 0, due: int | None = None) -> None: ...
    def spawn(self, parent: Actor, worker: Worker, is_daemon: bool) -> Actor: ...
    def helper(self, parent: Actor) -> Actor: ...
    def hire(self, body: Callable[[], None], thread: threading.Thread | None = None) -> Worker: ...
    def finish(self, actor: Actor, error: BaseException | None = None) -> None: ...
    @property
    def actor_count(self) -> int: ...


def current_actor() -> Actor | None:
    """None outside a task, in the scheduler's own code, and on a thread that is beyond its control."""
    worker = current_worker()
    actor: Actor | None = worker.find_actor() if worker else None
    return actor


class Actor:
    def __init__(
        self, stage: Stage, name: str, task: int, worker: Worker, parent: Actor | None = None
    ) -> None:
        self.stage, self.name, self.task, self.worker, self.parent = stage, name, task, worker, parent
        self.children: list[Actor] = []
        #: Those whose end it has waited for.
        self.joined: set[Actor] = set()
        self.polling = Polling(name, stage.polls, stage.knows(Trait.LITERAL))
        #: A coroutine has several if it has called what only a thread can wait for.
        self.requests: list[Request] = []
        #: An event loop does not keep its tasks alive.
        self.coroutine: asyncio.Task[Any] | None = None
        #: Whether the run may end without it, and whether it is a timer of the event loop.
        self.is_daemon = self.is_timer = False
        self.started = self.returned = self.is_killed = False
        #: The indexes of its first step and of its latest.
        self.first_step: int | None = None
        self.last_step: int | None = None
        #: While it has changed nothing: for each of its steps, how many changes others had made before it.
        self.reading_history: tuple[int, ...] | None = ()
        #: How many conditions it has made, by the line that made them.
        self.conditions: defaultdict[Hashable, int] = defaultdict(int)
        #: What each of its steps touches, whatever else it does.
        self.uses = NOTHING
        #: During a poll's try: its changes to locks, of which other polls hear only if the try succeeds.
        self.untold: Effect | None = None
        #: The sleep of a poll is no step. It delays the next request, and these are its end and its length.
        self.wakes_at = self.period = 0
        self._children_at_sleep = 0

    @cached_property
    def random(self) -> Random:
        return Random(self.name)

    @property
    def has_drawn(self) -> bool:
        return "random" in vars(self)

    @property
    def is_over(self) -> bool:
        return self.is_killed or (self.returned and not self.requests)

    def is_in_try(self, request: Request) -> bool:
        return type(request) is Request or self.polling.repeats(request.question)

    def change(self, name: Hashable) -> None:
        """Notes a change to a lock or a queue. Polls that share a lock must not keep waking each other."""
        effect = Effect.writing(name)
        if self.untold is None:
            self.stage.touch(effect)
        else:
            self.stage.widen(effect)
            self.untold = self.untold.joined(effect)

    def end_poll(self) -> None:
        if self.untold:
            self.stage.touch(self.untold)
        self.untold = None

    def post(self, request: Request) -> None:
        self.worker.check_wanted()
        if self.is_killed and not self.worker.is_loop:
            self.worker.refuse()
        if not self.is_killed:
            if self.untold and not self.is_in_try(request):
                self.end_poll()
            self.stage.admit(self, request)

    def do(self, request: Request) -> None:
        """Returns when the request has been carried out. A coroutine cannot wait here, so its is queued."""
        self.post(request)
        if not self.worker.is_loop:
            self.worker.wait_for_turn()
            if self.is_killed:
                raise Abandoned
            request.raise_if_failed()

    def do_or_touch(self, request: Request) -> None:
        """For what the caller does itself on return. In a coroutine that is part of the present step."""
        if self.worker.is_loop:
            self.stage.learn(Trait.RESUMPTIONS_MATTER)
            self.stage.touch(request.effect)
        else:
            self.do(request)

    async def do_async(self, request: Request) -> None:
        if not self.worker.is_loop:
            if len(asyncio.all_tasks()) > 1:
                self.stage.assume(_OWN_LOOP, is_gap=True)
            return self.do(request)
        await self.future_of(request)
        request.raise_if_failed()

    def future_of(self, request: Request) -> asyncio.Future[None]:
        """Posts a coroutine's request. To cancel the future is to withdraw it."""
        done = asyncio.get_running_loop().create_future()
        request.resume = lambda: None if done.done() else done.set_result(None)
        done.add_done_callback(lambda _: self.stage.withdraw(self, request))
        self.post(request)
        return done

    def join(self, other: Actor, timeout: float | None) -> bool:
        """Waits for another actor's end, and returns whether it came."""
        self.do(Join(other, timeout))
        if timeout is None:
            self.joined.add(other)
        return other.is_over

    def sleep_for(self, seconds: float, caller: FrameType) -> list[Request]:
        """The requests for a sleep."""
        self.worker.check_wanted()
        has_delegated, self._children_at_sleep = (
            len(self.children) > self._children_at_sleep,
            len(self.children),
        )
        sleep = self._sleep_for(seconds, caller)
        # A loop may leave all its asking to threads or coroutines. Then this is the step that begins a try.
        return [*filter(None, [sleep]), *([Look(NOTHING)] if has_delegated else [])]

    def _sleep_for(self, seconds: float, caller: FrameType) -> Sleep | None:
        """None for a poll's sleep, which is no step."""
        stage, kind = self.stage, None
        is_timed = stage.knows(Trait.TIMED)
        if frames.is_lock_acquire(caller):
            patience = caller.f_locals.get("blocking_timeout")
            kind = Poll.BOUNDED if patience is not None and is_timed else Poll.PURE
            if patience is not None:
                stage.ignore_time(due=stage.timeline.after(patience - seconds))
        if not self.polling.sleeps(kind):
            return Sleep(seconds)
        stage.ignore_time(seconds)
        if is_timed:
            self.period += microseconds(seconds)
            self.wakes_at = max(self.wakes_at, stage.timeline.now) + microseconds(seconds)
        return None


class Join(Wait):
    def __init__(self, other: Actor, timeout: float | None) -> None:
        super().__init__(lambda: other.is_over, timeout)
        self.other = other
        if timeout is not None:
            self.effect = Effect.reading(other.stage.name_of(other))

    def perform(self, event: Event) -> None:
        super().perform(event)
        if self.timeout is None and self.other.last_step is not None:
            event.after = *event.after, self.other.last_step


_OWN_LOOP = (
    "A function ran several coroutines on an event loop of its own, and they were tried in one order. "
    "Give explore the coroutine function itself."
)
