"""A task within one run, and how its code hands a request to the run."""

from __future__ import annotations

import asyncio
import sys
import threading
from contextvars import ContextVar
from types import FrameType
from typing import TYPE_CHECKING, Any

from redlet.races.polling import Polling
from redlet.races.requests import Pause, Request
from redlet.races.steps import Event, is_users

if TYPE_CHECKING:
    from redlet.races.run import Run
    from redlet.races.threads import Worker

_LOCKS = type(threading.Lock()), type(threading.RLock())

#: The run that this code is a part of, as a task or as its setup or check.
current_run: ContextVar[Run | None] = ContextVar("redlet_run", default=None)
running_task: ContextVar[Task | None] = ContextVar("redlet_task", default=None)


def current_task() -> Task | None:
    """None also on a thread that a task has started: it is beyond the run's control."""
    task = running_task.get()
    return task if task and task.worker.ident == threading.get_ident() else None


class Task:
    def __init__(self, run: Run, index: int, worker: Worker) -> None:
        self.run, self.index, self.worker = run, index, worker
        self.name, self.is_async = run.scenario.names[index], run.scenario.tasks[index].is_async
        self.polling = Polling(index, run.scenario.polls)
        #: A coroutine has several if it has a timer or tasks of its own.
        self.requests: list[Request] = []
        #: An event loop does not keep its tasks alive.
        self.coroutine: asyncio.Task[None] | None = None
        self.started = self.returned = False
        #: Whether it had nothing to do at the last step; and then, the step that gave it something.
        self.was_waiting = False
        self.woken_by: int | None = None
        self._after_release: Event | None = None

    def next_request(self) -> Request | None:
        """The first that is ready. A coroutine's sleeps overlap, so they come last, shortest first."""
        sleeps: list[Pause] = []
        for request in self.requests:
            if isinstance(request, Pause) and request.resume:
                sleeps.append(request)
            elif not request.held_for and request.is_ready(self.run):
                return request
        if not sleeps:
            return None
        shortest = min(sleeps, key=lambda sleep: sleep.left)
        end = self.run.deadline_in(shortest.left)
        is_cut_short = any(other.deadline is not None and other.deadline < end for other in self.requests)
        return None if is_cut_short else shortest

    def take(self, request: Request) -> None:
        self.requests.remove(request)
        if isinstance(request, Pause) and request.resume:
            for other in self.requests:
                if isinstance(other, Pause):
                    other.left = max(other.left - request.left, 0)

    def post(self, request: Request) -> None:
        self.worker.check_wanted()
        if not self.returned:
            self.run.admit(self, request)
            self.requests.append(request)

    def finish(self) -> None:
        """As in `asyncio.run`, what a coroutine has left in the background goes no further."""
        self.returned = True
        if self._after_release is not None and self._after_release is self.run.events[-1]:
            self._after_release.only_ends = True
        self.requests = [request for request in self.requests if not request.resume]

    def withdraw(self, request: Request) -> None:
        if request in self.requests:
            self.requests.remove(request)

    def do(self, request: Request) -> None:
        """Returns when the request has been carried out. A coroutine cannot wait here, so its is queued."""
        self.post(request)
        if not self.is_async:
            self.worker.wait_for_turn()
            request.raise_if_failed()

    def mind_locks(self) -> None:
        """Makes the release of a Python lock a step, so that others can take it before this task again."""
        sys.setprofile(self._give_way_after_release)

    def _give_way_after_release(self, frame: FrameType, event: str, function: Any) -> None:
        releases = event == "c_return" and getattr(function, "__name__", "") in ("release", "__exit__")
        if releases and isinstance(function.__self__, _LOCKS) and is_users(frame):
            self.do(Request())
            self._after_release = self.run.events[-1]

    async def do_async(self, request: Request) -> None:
        if not self.is_async:
            # A function that runs an event loop of its own.
            return self.do(request)
        done = asyncio.get_running_loop().create_future()
        request.resume = lambda: None if done.done() else done.set_result(None)
        self.post(request)
        try:
            await done
        finally:
            self.withdraw(request)
        request.raise_if_failed()

    def pause_for(self, seconds: float) -> Pause | None:
        """The request for a sleep, if it is to be a step."""
        self.worker.check_wanted()
        pause = Pause(seconds)
        return None if self.polling.skips(pause) else pause
