"""The event loop of all coroutine tasks. Where it would wait it gives way, and its timers are requests."""

from __future__ import annotations

import asyncio
import selectors
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redlet.races.requests import Request, Timeout
from redlet.races.tasks import Task, current_run, current_task
from redlet.races.threads import Abandoned, Worker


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
        self._timers: dict[int, tuple[Task, Request]] = {}
        super().__init__(self._turns)

    def serve(self, worker: Worker) -> None:
        """Runs on a worker's thread until its run is over, and then unwinds what is left."""
        self._turns.worker = worker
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

    def time(self) -> float:
        run = current_run.get()
        return run.elapsed / 1e6 if run else 0.0

    def call_at(self, when: float, callback: Callable[..., Any], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        task, delay = current_task(), when - self.time()
        if task is None or task.worker.is_abandoned or delay <= 0:
            return self.call_soon(callback, *args, context=context)
        is_sleep = getattr(callback, "__name__", "") == "_set_result_unless_cancelled"
        request = task.pause_for(delay) if is_sleep else Timeout(task.run.deadline_in(delay))
        if request is None:
            return self.call_soon(callback, *args, context=context)
        handle = asyncio.TimerHandle(when, callback, args, self, context)
        request.resume = lambda: self.call_soon(self._fire, handle)
        self._timers[id(handle)] = task, request
        task.post(request)
        return handle

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        """Calls the function at once: a thread would finish at a different moment each time."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _fire(self, handle: asyncio.TimerHandle) -> None:
        if self._timers.pop(id(handle), None):
            handle._run()

    def _timer_handle_cancelled(self, handle: asyncio.TimerHandle) -> None:
        if timer := self._timers.pop(id(handle), None):
            task, request = timer
            task.withdraw(request)
