"""Runs each actor on a thread, one thread at a time.

A thread that has posted a request picks the next step itself, so a task that goes on costs no switch. The
caller's thread only watches: for Ctrl-C, and for a task that waits on a Python lock or never stops.
"""

from __future__ import annotations

import contextvars
import ctypes
import dis
import linecache
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn, Protocol

from redlet.races.frames import Place, users_place

#: The seconds that a task may go without a step while it runs, and while every task waits on a lock.
PATIENCE = 10.0
LOCK_PATIENCE = 2.0
_LOOK_INTERVAL = 0.01
# Linux says whether a thread sleeps. Elsewhere it must stand still for longer than a busy machine explains.
_LOOKS_WHEN_STUCK, _LOOK_INTERVAL_WHEN_STUCK = (2, 0.0003) if sys.platform == "linux" else (5, 0.01)
_TAKES_A_LOCK = re.compile(r"^\s*with\b|\.(acquire|__enter__|get)\(")
_MOST_REFUSALS = 1000
# The seconds that a task gets to unwind by itself.
_GRACE = 0.25


class Abandoned(BaseException):
    """Unwinds a task that has crashed, or whose run is over."""


class _Here(threading.local):
    worker: Worker | None = None


_here = _Here()


def current_worker() -> Worker | None:
    return _here.worker


@contextmanager
def unscheduled() -> Iterator[None]:
    """Inside the block, Python's threads, conditions and clocks are the real ones."""
    if (worker := _here.worker) is None:
        yield
        return
    _here.worker, worker.is_unscheduled = None, True
    try:
        yield
    finally:
        _here.worker, worker.is_unscheduled = worker, False


class _Thread(threading.Thread):
    """A daemon, which does not pass that on to the threads that its task makes."""

    @property
    def daemon(self) -> bool:  # type: ignore[override]
        return current_worker() is None


class Director(Protocol):
    @property
    def is_decided(self) -> bool:
        """Whether the run has ended or failed, so that nothing is worth waiting for."""

    def advance(self, others_may_return: bool) -> Worker | None:
        """Takes a step, and returns the worker that goes on from it. None if no step can be taken."""


class Worker:
    """A thread, which goes on only when it is given a turn."""

    def __init__(self, crew: Crew, body: Callable[[], None], thread: threading.Thread | None) -> None:
        """`thread` is one that a task is about to start. Without it, one is started at the first turn."""
        self._crew, self._body = crew, body
        self._turn = threading.Lock()
        self._turn.acquire()
        self._refusals = 0
        self._context = contextvars.copy_context()
        self.ident: int | None = None
        self.thread = thread
        #: Whether it runs the event loop, and so many actors.
        self.is_loop = False
        #: Whether any wait of its will end without another actor, as that for a new thread to begin does.
        self.is_unscheduled = False
        self.find_actor: Callable[[], Any] = lambda: None

    @property
    def is_abandoned(self) -> bool:
        return self._crew.disbanded

    def check_wanted(self) -> None:
        if self._crew.disbanded:
            self.refuse()

    def refuse(self) -> NoReturn:
        self._refusals += 1
        if self._refusals > _MOST_REFUSALS:
            # It catches everything and tries again. Nothing can end it, but it need not burn a core.
            _here.worker = None
            self._crew.give_way(self)
            threading.Event().wait()
        raise Abandoned

    def wait_for_turn(self) -> None:
        _here.worker = None
        try:
            if not self._crew.give_way(self):
                self._turn.acquire()
        finally:
            _here.worker = self
        self.check_wanted()

    def wake(self) -> None:
        if self.thread is None:
            self.thread = _Thread(
                target=self._context.run, args=[self._live], name="redlet-explore", daemon=True
            )
            self.thread.start()
        elif self._turn.locked():
            self._turn.release()

    def live_in_turn(self) -> None:
        """The whole life of a thread that a task has started."""
        self._turn.acquire()
        if not self.is_abandoned:
            self._live()

    def frame(self) -> FrameType | None:
        return sys._current_frames().get(self.ident or 0)

    def lock_wait(self) -> tuple[int, int, bytes] | None:
        """Where it stands, if it seems to be waiting for a lock, an event or a queue of Python's."""
        frame = self.frame()
        if frame is None or frame.f_globals is globals() or self.is_unscheduled:
            return None
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0)
        enters = dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("BEFORE_WITH", "SETUP_WITH")
        if not (enters or (_TAKES_A_LOCK.search(line) if line else "acquire" in frame.f_code.co_names)):
            return None
        # One that only waits for the interpreter also sleeps, but is woken between two looks.
        switches = b""
        with suppress(OSError):
            status = Path(f"/proc/self/task/{self.thread and self.thread.native_id}/status").read_bytes()
            if b"State:\tS" not in status:
                return None
            switches = status.partition(b"voluntary_ctxt_switches")[2]
        return id(frame), frame.f_lasti, switches

    def _live(self) -> None:
        self.ident, _here.worker = threading.get_ident(), self
        with suppress(Abandoned):
            try:
                self._body()
            finally:
                _here.worker = None
                self._crew.give_way(self)


class Crew:
    """The workers of one run."""

    def __init__(self, director: Director) -> None:
        self._director = director
        self._workers: list[Worker] = []
        self._mutex = threading.Lock()
        self._over = threading.Event()
        self._turns = 0
        self._error: BaseException | None = None
        #: More than one only while all but one are stuck on locks.
        self.running: set[Worker] = set()
        self.met_lock = False
        self.disbanded = False

    def hire(self, body: Callable[[], None], thread: threading.Thread | None = None) -> Worker:
        self._workers.append(Worker(self, body, thread))
        return self._workers[-1]

    def give_way(self, worker: Worker | None) -> bool:
        """Ends a worker's turn. Returns whether it may go on at once."""
        with self._mutex:
            if self.disbanded:
                return True
            self.running.discard(worker)
            self._turns += 1
            return not self.running and self._pass_turn(worker)

    def work(self) -> dict[Worker, Place | None]:
        """Runs until no step can be taken. Returns the workers that hang, and where."""
        self.give_way(None)
        still, seen = 0.0, None
        looks = 0
        while not self._over.wait(interval := _LOOK_INTERVAL_WHEN_STUCK if self.met_lock else _LOOK_INTERVAL):
            with self._mutex:
                waits = [worker.lock_wait() for worker in self.running]
                state = self._turns, waits
                looks, still = (looks + 1, still + interval) if state == seen else (0, 0.0)
                seen, stuck = state, bool(waits) and all(waits)
                if stuck and looks >= _LOOKS_WHEN_STUCK and not self._over.is_set():
                    self.met_lock = True
                    self._pass_turn(None)
                if still > (LOCK_PATIENCE if stuck else PATIENCE):
                    return {worker: users_place(worker.frame()) for worker in self.running}
        if self._error:
            raise self._error
        return {}

    def disband(self) -> None:
        """Unwinds the tasks that have not ended, and waits for their threads."""
        self.disbanded = True
        # A step that is under way may yet start a thread. One that holds on is running an endless script.
        if self._mutex.acquire(timeout=_GRACE):
            self._mutex.release()
        started = {each: each.thread for each in self._workers if each.thread and each.thread.ident}
        for worker, thread in started.items():
            worker.wake()
            thread.join(_GRACE)
        for thread in started.values():
            thread.join(_GRACE)
            if thread.is_alive():
                interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
                interrupt(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Abandoned))
                thread.join(LOCK_PATIENCE)

    def _pass_turn(self, giver: Worker | None) -> bool:
        try:
            worker = self._director.advance(others_may_return=bool(self.running))
        except BaseException as error:
            self._error, worker = error, None
        if worker is None:
            if self._error or not self.running or self._director.is_decided:
                self._over.set()
            return False
        self._turns += 1
        self.running.add(worker)
        if worker is not giver:
            worker.wake()
        return worker is giver
