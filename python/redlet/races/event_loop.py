"""The event loop of all coroutine tasks. Where it would wait it gives way, and its timers are actors."""

from __future__ import annotations

import asyncio
import selectors
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import islice
from typing import Any

from redlet.races import frames
from redlet.races.actors import Actor, Join, current_actor
from redlet.races.effects import ANYTHING
from redlet.races.python_asyncio import Future, Task
from redlet.races.python_threads import start_job
from redlet.races.python_time import microseconds_for
from redlet.races.requests import Request, Timer
from redlet.races.threads import Abandoned, Worker, unscheduled

_running_actor: ContextVar[Actor | None] = ContextVar("redlet_actor", default=None)


class _Selector(selectors.SelectSelector):
    worker: Worker | None = None

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout != 0 and self.worker:
            self.worker.wait_for_turn()
        return []


class EventLoop(asyncio.SelectorEventLoop):
    """It lasts for a whole search, because asyncio's locks and queues stay with the first loop they meet."""

    def __init__(self) -> None:
        self._turns = _Selector()
        self._timers: dict[int, tuple[Actor, list[Request]]] = {}
        super().__init__(self._turns)
        self.set_task_factory(lambda loop, coroutine, **options: Task(coroutine, loop=loop, **options))

    def serve(self, worker: Worker) -> None:
        """Runs on a worker's thread until its run is over, and then unwinds what is left."""
        self._turns.worker, worker.find_actor = worker, _running_actor.get
        with suppress(Abandoned):
            self.run_forever()
        self._turns.worker = None
        self._timers.clear()
        # Each round lets a `finally` get one await further.
        for _ in range(100):
            if not (left := asyncio.all_tasks(self)):
                break
            for task in left:
                task.cancel()
                task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
            self.call_soon(self.call_soon, self.stop)
            self.run_forever()

    def start(self, actor: Actor, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        """Makes the task that runs an actor."""
        if given := options.get("context"):
            # It may be in use, and then the task stays a part of the actor that made it.
            with suppress(RuntimeError):
                given.run(_running_actor.set, actor)
        context = copy_context()
        context.run(_running_actor.set, actor)
        create: Callable[..., asyncio.Task[Any]] = super().create_task
        actor.coroutine = task = context.run(create, coroutine, **options)
        if isinstance(task, Task):
            task.actor = actor
        return task

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        parent = current_actor()
        if parent is None or parent.worker.is_abandoned:
            return super().create_task(coro, **options)
        # Before Python 3.12, `wait_for` makes a task of what its caller awaits.
        if any(
            each.f_code is asyncio.wait_for.__code__ for each in islice(frames.callers(sys._getframe(1)), 3)
        ):
            outer, task = parent.coroutine, self.start(parent, coro, **options)
            task.add_done_callback(lambda _: setattr(parent, "coroutine", outer))
            return task
        child = parent.stage.spawn(parent, parent.worker, is_daemon=True)
        task = self.start(child, coro, **options)
        task.add_done_callback(partial(_end, child))
        return task

    def create_future(self) -> asyncio.Future[Any]:
        return Future(loop=self) if frames.is_users(sys._getframe(1)) else super().create_future()

    def time(self) -> float:
        now = microseconds_for(sys._getframe(1))
        # From the run's start, so that sums of times stay exact.
        return (
            0.0 if now is None or not (actor := current_actor()) else (now - actor.stage.timeline.start) / 1e6
        )

    def call_at(self, when: float, callback: Callable[..., Any], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        actor, delay = current_actor(), round(when - self.time(), 6)
        if actor is None or actor.worker.is_abandoned or delay <= 0:
            return self.call_soon(callback, *args, context=context)
        if getattr(callback, "__name__", "") == "_set_result_unless_cancelled":
            callers = frames.callers(sys._getframe(1))
            caller = next(each for each in callers if not frames.module_of(each).startswith("asyncio"))
            requests = actor.sleep_for(delay, caller)
        else:
            actor, requests = actor.stage.helper(actor), [Timer(delay)]
            actor.is_timer = True
        if not requests:
            return self.call_soon(callback, *args, context=context)
        handle = asyncio.TimerHandle(when, callback, args, self, context)
        requests[-1].resume = lambda: self.call_soon(self._fire, handle)
        self._timers[id(handle)] = actor, requests
        for request in requests:
            actor.post(request)
        return handle

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future, actor = self.create_future(), current_actor()
        if actor is None:
            future.set_result(func(*args))
            return future
        job = start_job(
            actor, executor if isinstance(executor, ThreadPoolExecutor) else None, partial(func, *args)
        )

        def deliver() -> None:
            with unscheduled():
                error = job.exception()
                if not future.done():
                    future.set_exception(error) if error else future.set_result(job.result())

        request = Join(job.actor, None)
        request.resume = lambda: self.call_soon(deliver)
        actor.stage.helper(actor).post(request)
        return future

    def _fire(self, handle: asyncio.TimerHandle) -> None:
        if self._timers.pop(id(handle), None):
            handle._run()

    def _timer_handle_cancelled(self, handle: asyncio.TimerHandle) -> None:
        if timer := self._timers.pop(id(handle), None):
            actor, requests = timer
            for request in requests:
                actor.stage.withdraw(actor, request)


def _end(actor: Actor, task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and task.exception():
        # Whoever gathers it gets the first error alone, and goes on at once.
        actor.stage.touch(ANYTHING)
    actor.stage.finish(actor)
