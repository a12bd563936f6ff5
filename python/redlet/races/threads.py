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
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn, Protocol

from redlet._native import Turn
from redlet.races.frames import Place, users_place
from redlet.races.locks import LOCK
from redlet.races.spare_threads import SpareThread, SpareThreads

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
# During a search it takes a call of Python to look these up.
_acquire, _release = LOCK.acquire, LOCK.release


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


def spare_threads() -> SpareThreads:
    return SpareThreads(lambda target: _Thread(target=target, name="redlet-explore", daemon=True))


class Director(Protocol):
    @property
    def is_decided(self) -> bool:
        """Whether the run has ended or failed, so that nothing is worth waiting for."""

    def advance(self, others_may_return: bool) -> Worker | None:
        """Takes a step, and returns the worker that goes on from it. None if no step can be taken."""


class Worker:
    """A thread, which goes on only when it is given a turn."""

    def __init__(self, crew: Crew, body: Callable[[], None], thread: threading.Thread | None) -> None:
        """`thread` is one that a task is about to start. Without it, the first turn takes a spare one."""
        self._crew, self._body = crew, body
        self.turn, self._end = Turn(), Turn()
        self._spare: SpareThread | None = None
        #: Whether its body has returned, and whether it has also given way.
        self._is_done = self._has_ended = False
        self._refusals = 0
        self._context = contextvars.copy_context()
        self.ident: int | None = None
        self.thread = thread
        #: Whether it runs the event loop, and so many actors.
        self.is_loop = False
        #: Whether any wait of its will end without another actor, as that for a new thread to begin does.
        self.is_unscheduled = False
        self.find_actor: Callable[[], Any] = lambda: None
        #: An executor's job leaves its thread as it is, for a later job to take over.
        self.passes_thread_on = False
        self.find_predecessor: Callable[[], Worker | None] | None = None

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
            Turn().take(self._crew.give_way(self))
        raise Abandoned

    def wait_for_turn(self) -> None:
        _here.worker = None
        try:
            if (following := self._crew.give_way(self)) is not self.turn:
                self.turn.take(following)
        finally:
            _here.worker = self
        self.check_wanted()

    def turn_to_give(self) -> Turn:
        if self.thread is not None:
            return self.turn
        if self.find_predecessor and (predecessor := self.find_predecessor()):
            self._spare, predecessor._spare, predecessor.thread = predecessor._spare, None, None
        self._spare = spare = self._spare or self._crew.spares.take()
        self.thread, spare.job = spare.thread, partial(self._context.run, self._live)
        return spare.call

    @property
    def has_thread_to_pass_on(self) -> bool:
        return self._spare is not None and self._is_done

    @property
    def is_alive(self) -> bool:
        if self._spare:
            return not self._has_ended
        return self.thread is not None and self.thread.is_alive()

    def join(self, seconds: float) -> None:
        if self._spare is None and self.thread:
            self.thread.join(seconds)
        elif self.is_alive:
            self._end.take(None, seconds)

    def interrupt(self) -> None:
        if self._spare:
            # The exception may come too late for this job.
            self._spare.is_clean = False
        ident = ctypes.c_ulong(self.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Abandoned))

    def release_thread(self) -> None:
        if self._spare and self._has_ended:
            self._crew.spares.put_back(self._spare)
            del self._body, self.find_actor
        elif self._spare:
            self._spare.dismiss()

    def live_in_turn(self) -> None:
        """The whole life of a thread that a task has started."""
        self.turn.take()
        if not self.is_abandoned and (following := self._live()):
            following.give()

    def frame(self) -> FrameType | None:
        return sys._current_frames().get(self.ident or 0)

    def lock_wait(self) -> tuple[int, int, bytes] | None:
        """Where it stands, if it seems to be waiting for a lock, an event or a queue of Python's."""
        frame = self.frame()
        while frame and frame.f_globals.get("__name__") == "redlet.races.python_locks":
            frame = frame.f_back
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

    def _live(self) -> Turn | None:
        """Returns the turn to give."""
        try:
            self.ident, _here.worker = threading.get_ident(), self
            self._body()
        except Abandoned:
            pass
        except BaseException as error:
            self._crew.error = error
        _here.worker = None
        if self._spare and self.passes_thread_on:
            self._spare.is_clean = False
        elif self._spare:
            self._spare.wipe()
        self._is_done = True
        following = self._crew.give_way(self)
        self._has_ended = True
        self._end.give()
        return following


class Crew:
    """The workers of one run."""

    def __init__(self, spares: SpareThreads) -> None:
        self.spares = spares
        self._director: Director | None = None
        self._workers: list[Worker] = []
        self._mutex = threading.Lock()
        #: The caller's turn, which comes when the run is over.
        self._over, self._is_over = Turn(), False
        self._turns = 0
        #: One that is no task's, and ends the search.
        self.error: BaseException | None = None
        #: More than one only while all but one are stuck on locks.
        self.running: set[Worker] = set()
        self.met_lock = False
        self.disbanded = False

    def hire(self, body: Callable[[], None], thread: threading.Thread | None = None) -> Worker:
        self._workers.append(Worker(self, body, thread))
        return self._workers[-1]

    def give_way(self, worker: Worker | None) -> Turn | None:
        """Ends a worker's turn. Returns the turn to give: its own, if it may go on at once."""
        _acquire(self._mutex)
        try:
            if self.disbanded:
                return worker.turn if worker else None
            self.running.discard(worker)
            self._turns += 1
            return None if self.running else self._next_turn()
        finally:
            _release(self._mutex)

    def work(self, director: Director) -> dict[Worker, Place | None]:
        """Runs until no step can be taken. Returns the workers that hang, and where."""
        self._director = director
        following, interval = self.give_way(None), _LOOK_INTERVAL
        still, seen, looks = 0.0, None, 0
        while not self._over.take(following, interval):
            with self._mutex:
                following = None
                waits = [worker.lock_wait() for worker in self.running]
                state = self._turns, waits
                looks, still = (looks + 1, still + interval) if state == seen else (0, 0.0)
                seen, stuck = state, bool(waits) and all(waits)
                if stuck and looks >= _LOOKS_WHEN_STUCK and not self._is_over:
                    self.met_lock, interval = True, _LOOK_INTERVAL_WHEN_STUCK
                    following = self._next_turn()
                if following is None and still > (LOCK_PATIENCE if stuck else PATIENCE):
                    return {worker: users_place(worker.frame()) for worker in self.running}
        if self.error:
            raise self.error
        return {}

    def disband(self) -> None:
        """Unwinds the tasks that have not ended, and waits for their threads."""
        self.disbanded, self._director = True, None
        # A step that is under way may yet start a thread. One that holds on is running an endless script.
        if _acquire(self._mutex, timeout=_GRACE):
            _release(self._mutex)
        left = [worker for worker in self._workers if worker.is_alive]
        for worker in left:
            worker.turn.give()
            worker.join(_GRACE)
        for worker in left:
            worker.join(_GRACE)
            if worker.is_alive:
                worker.interrupt()
                worker.join(LOCK_PATIENCE)
        while self._workers:
            self._workers.pop().release_thread()

    def _next_turn(self) -> Turn | None:
        if (director := self._director) is None:
            return None
        try:
            if not self.error and (worker := director.advance(bool(self.running))):
                turn = worker.turn_to_give()
                self._turns += 1
                self.running.add(worker)
                return turn
        except BaseException as error:
            self.error = error
        self._is_over |= bool(self.error or not self.running or director.is_decided)
        return self._over if self._is_over else None
