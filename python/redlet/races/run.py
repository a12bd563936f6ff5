"""One run: a new engine, setup, the tasks in the order that a chooser picks, and check."""

from __future__ import annotations

import contextvars
import gc
import math
from contextlib import ExitStack
from functools import partial

from redlet import _native
from redlet.patching import patch
from redlet.races import threads
from redlet.races.effects import ANYTHING, CLOCK, KEYS, Effect
from redlet.races.links import Gated, GatedEngine
from redlet.races.polling import PollFound
from redlet.races.requests import Request
from redlet.races.scenario import NotAwaited, Scenario
from redlet.races.search import Chooser
from redlet.races.steps import TIME, Event, Failure, Place
from redlet.races.tasks import Task, current_run, running_task
from redlet.races.threads import Abandoned, Crew, Worker

# When all tasks wait, time passes. If that has changed no data this many times in a row, it never will.
_MOST_IDLE_WAITS = 200
# Before then the waits grow, so that they outlast any timeout: the last is 80 million times the first.
_EXACT_IDLE_WAITS, _IDLE_GROWTH = 100, 1.2
_CENTURY = 100 * 365 * 86400


class Run:
    def __init__(self, scenario: Scenario, chooser: Chooser) -> None:
        self.scenario, self._chooser = scenario, chooser
        self.engine = GatedEngine(**scenario.engine_options)
        self.engine.owner = self
        self.cleanup = ExitStack()
        self.events: list[Event] = []
        self.failure: Failure | None = None
        #: Microseconds that have passed since the scenario's start.
        self.elapsed = 0
        #: The links whose command is blocked, each with the keys that it waits on.
        self.blocked: dict[Gated, Effect] = {}
        #: Whether commands have run outside any step since the last one.
        self.has_stray_commands = False
        #: Whether a task has waited for something other than the engine.
        self.met_lock = False
        self._crew = Crew(self)
        self._tasks: list[Task] = []
        self._starting: Task | None = None
        self._stop: Exception | None = None
        self._idle_waits = self._time_readings = 0

    def execute(self, with_check: bool = True) -> Run:
        contextvars.copy_context().run(self._execute, with_check)
        return self

    def _execute(self, with_check: bool) -> None:
        scenario = self.scenario
        _native.freeze_clock_at(self.engine, scenario.start)
        current_run.set(self)
        running_task.set(None)
        with self.cleanup, patch(self.engine):
            if scenario.setup:
                scenario.setup.complete(self.engine)
            self._run_tasks()
            if with_check and not self.failure:
                self._check()

    def _run_tasks(self) -> None:
        scenario, crew = self.scenario, self._crew
        loop_worker: Worker = crew.hire(lambda: scenario.loop.serve(loop_worker))
        for index, part in enumerate(scenario.tasks):
            worker = loop_worker if part.is_async else crew.hire(partial(self._call, index))
            self._tasks.append(Task(self, index, worker))
        self._tracer = _native.Tracer(self.engine)
        self.has_stray_commands = False
        # The collector closes connections, and at a different moment in each run.
        if gc.isenabled():
            gc.disable()
            self.cleanup.callback(gc.enable)
        try:
            hanging = crew.work()
            if hanging and not self.failure:
                self._fail_hanging(hanging)
        finally:
            crew.disband()
            self._tracer.stop()
        self.met_lock |= crew.met_lock
        if self._stop:
            raise self._stop

    def _check(self) -> None:
        if self.scenario.check is None:
            return
        try:
            verdict = self.scenario.check.complete(self.engine)
        except (KeyboardInterrupt, NotAwaited):
            raise
        except BaseException as error:
            self.failure = Failure.raised("check", error)
        else:
            if verdict is not None and not verdict:
                self.failure = Failure("check", f"check returned {verdict!r}")

    # What runs on the workers.

    def _call(self, index: int) -> None:
        task = self._tasks[index]
        running_task.set(task)
        if self.scenario.shares_locks:
            task.mind_locks()
        try:
            self.scenario.tasks[index].call(self.engine)
        except BaseException as error:
            self._task_raised(task, error)
        task.finish()

    async def _await(self, task: Task) -> None:
        running_task.set(task)
        try:
            await self.scenario.tasks[task.index].call(self.engine)
        except BaseException as error:
            self._task_raised(task, error)
        task.finish()

    def _task_raised(self, task: Task, error: BaseException) -> None:
        if isinstance(error, NotAwaited):
            self._stop = error
        elif not (self.failure or task.worker.is_abandoned or isinstance(error, Abandoned)):
            self.failure = Failure.raised(task.name, error)

    def admit(self, task: Task, request: Request) -> None:
        try:
            if seconds := task.polling.consider(request, self.events):
                growth = _IDLE_GROWTH ** max(self._idle_waits - _EXACT_IDLE_WAITS, 0)
                request.held_until = self.deadline_in(seconds * growth)
        except PollFound as found:
            self._stop = found
        if request.held_for or request.deadline is not None:
            # When a wait ends depends on when it began.
            self.add_to_last_step(Effect(CLOCK))

    # Time.

    def read_time(self) -> int:
        """The time for Python code. No two readings are equal, because code uses them as unique names."""
        self._time_readings += 1
        return self.scenario.start + self.elapsed + self._time_readings

    def deadline_in(self, seconds: float) -> int:
        return self.elapsed + round(min(seconds, _CENTURY) * 1e6)

    def has_reached(self, deadline: int | None) -> bool:
        return deadline is not None and deadline <= self.elapsed

    def pass_time(self, seconds: float) -> Effect:
        self.move_clock(self.deadline_in(seconds) - self.elapsed)
        return self.footprint()

    def move_clock(self, microseconds: int) -> None:
        _native.Clock(self.engine)._advance(microseconds)
        self.elapsed += microseconds

    # Steps.

    @property
    def is_decided(self) -> bool:
        return bool(self.failure or self._stop)

    def footprint(self) -> Effect:
        return self.scenario.key_bits.effect(*self._tracer.take())

    def add_to_last_step(self, effect: Effect) -> None:
        if self.events:
            self.events[-1].effect = self.events[-1].effect.joined(effect)

    def note_blocked(self, link: Gated, event: Event) -> None:
        """Waiters are served in order, so to join or leave a key's queue is to write the key."""
        keys = event.effect.observes & KEYS
        self.blocked[link] = Effect(keys | CLOCK, keys)
        event.effect = event.effect.joined(self.blocked[link])

    def advance(self, others_may_return: bool) -> Worker | None:
        while not self.is_decided:
            if self._starting:
                # A task's first step runs from its start through its first request.
                task, self._starting = self._starting, None
                if request := task.next_request():
                    return self._perform(task, request)
            self._conclude_step()
            if len(self.events) >= self.scenario.max_steps and self._unfinished():
                self._fail_endless()
            elif ready := self._ready():
                task = self._tasks[self._chooser.choose(self.events, choices := list(ready))]
                self.events.append(Event(task.index, choices, task.woken_by))
                task.woken_by = None
                request = ready[task.index]
                return self._perform(task, request) if request else self._start(task)
            elif not self._unfinished() or not self._wait_idly(others_may_return):
                break
        return None

    def _start(self, task: Task) -> Worker:
        task.started, self._starting = True, task
        if task.is_async:
            task.coroutine = self.scenario.loop.create_task(self._await(task))
        return task.worker

    def _perform(self, task: Task, request: Request) -> Worker:
        event = self.events[-1]
        task.take(request)
        event.place = request.place
        try:
            request.perform(self, event)
        except Exception as error:
            request.error, event.reply = error, f"({type(error).__name__})"
        if event.effect.changes_data:
            self._idle_waits = 0
        task.polling.note(request, event, len(self.events) - 1)
        if request.resume:
            request.resume()
        return task.worker

    def _conclude_step(self) -> None:
        """Works out whom the last step has set free."""
        if self.has_stray_commands:
            self.has_stray_commands = False
            self.add_to_last_step(self.footprint())
        if not self.events:
            return
        event = self.events[-1]
        for link, queue in list(self.blocked.items()):
            if not link.update_status():
                del self.blocked[link]
                self.add_to_last_step(queue)
        for task in self._tasks:
            for request in task.requests:
                if event.effect.alters & request.held_for and event.task not in (TIME, task.index):
                    request.held_for = 0

    def _ready(self) -> dict[int, Request | None]:
        """The tasks that can take a step, each with its request unless it has yet to start."""
        ready: dict[int, Request | None] = {}
        for task in self._tasks:
            request = None if task.worker in self._crew.running else task.next_request()
            if request or not task.started:
                ready[task.index] = request
                if task.was_waiting:
                    task.was_waiting, task.woken_by = False, len(self.events) - 1
            else:
                task.was_waiting = True
                self.met_lock |= not (task.requests or task.returned)
        return ready

    def _unfinished(self) -> list[Task]:
        return [task for task in self._tasks if not task.returned]

    def _wait_idly(self, others_may_return: bool) -> bool:
        """No task can go on: moves time to the next moment at which one might. False if there is none."""
        requests = [request for task in self._tasks for request in task.requests]
        deadlines = [request.held_until if request.held_for else request.deadline for request in requests]
        if (timeout := self._tracer.next_timeout()) is not None:
            deadlines.append(self.deadline_in(max(timeout, 0.001)))
        until = min((deadline for deadline in deadlines if deadline is not None), default=math.inf)
        if until == math.inf or self._idle_waits >= _MOST_IDLE_WAITS:
            if not others_may_return:
                self._fail_blocked()
            return False
        self._idle_waits += 1
        self.events.append(event := Event(self._chooser.choose(self.events, [TIME]), [TIME]))
        event.waited = max(until - self.elapsed, 0) / 1e6
        event.effect = ANYTHING.joined(self.pass_time(event.waited))
        for request in requests:
            if request.held_until <= self.elapsed:
                request.held_for = 0
        return True

    # Runs that cannot end.

    def _fail_blocked(self) -> None:
        tasks = self._unfinished()
        names = _listed([task.name for task in tasks])
        reason = f"{names} {'is' if len(tasks) == 1 else 'are'} blocked for ever"
        if foreign := [task.name for task in tasks if not task.requests]:
            reason += (
                "," + f" {_listed(foreign)}" * (len(foreign) < len(tasks)) + " on something other than Redis"
            )
        self.failure = Failure("blocked", reason)

    def _fail_endless(self) -> None:
        names = _listed([task.name for task in self._unfinished()])
        self.failure = Failure("endless", f"{names} had not ended after max_steps={len(self.events)} steps")

    def _fail_hanging(self, hanging: dict[Worker, Place | None]) -> None:
        parts = []
        for worker, place in hanging.items():
            names = " or ".join(task.name for task in self._unfinished() if task.worker is worker)
            doing = (
                "waits for ever on a Python lock"
                if worker.lock_wait()
                else (f"has run for {threads.PATIENCE:g} s without a command")
            )
            parts.append(f"{names} {doing}" + (f" at {place}" if place else ""))
        self.failure = Failure("hanging", "; ".join(sorted(parts)))


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
