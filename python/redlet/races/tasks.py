"""A task within one run, and how its code hands a request to the run."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from redlet.races.polling import Polling
from redlet.races.requests import Pause, Request

if TYPE_CHECKING:
    from redlet.races.run import Run
    from redlet.races.threads import Worker

#: The run that this code is a part of, as a task or as its setup or check.
current_run: ContextVar[Run | None] = ContextVar("redlet_run", default=None)
running_task: ContextVar[Task | None] = ContextVar("redlet_task", default=None)


def current_task() -> Task | None:
    """None also on a thread that a task has started: it is beyond the run's control."""
    task = running_task.get()
    return task if task and task.worker.ident == threading.get_ident() else None


class Task:
    def __init__(
        self, run: Run, index: int, function: Callable[[Any], Any], worker: Worker, is_async: bool
    ) -> None:
        self.run, self.index, self.function, self.worker, self.is_async = (
            run,
            index,
            function,
            worker,
            is_async,
        )
        self.name = run.scenario.names[index]
        self.polling = Polling(index, run.scenario.polls)
        #: A coroutine has several if it has a timer or tasks of its own.
        self.requests: list[Request] = []
        #: An event loop does not keep its tasks alive.
        self.coroutine: asyncio.Task[None] | None = None
        self.started = self.returned = False
        #: Whether it had nothing to do at the last step; and then, the step that gave it something.
        self.was_waiting = False
        self.woken_by: int | None = None

    def next_request(self) -> Request | None:
        run = self.run
        for request in self.requests:
            if not request.held_for and request.is_ready(run):
                return request
        return None

    def post(self, request: Request) -> None:
        self.worker.check_wanted()
        self.run.admit(self, request)
        self.requests.append(request)

    def withdraw(self, request: Request) -> None:
        if request in self.requests:
            self.requests.remove(request)

    def do(self, request: Request) -> None:
        """Returns when the request has been carried out. A coroutine cannot wait here, so its is queued."""
        self.post(request)
        if not self.is_async:
            self.worker.wait_for_turn()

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

    def pause_for(self, seconds: float) -> Pause | None:
        """The request for a sleep, if it is to be a step."""
        self.worker.check_wanted()
        pause = Pause(seconds)
        return None if self.polling.skips(pause) else pause
