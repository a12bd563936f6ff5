"""Threads that serve run after run, because to start one takes as long as several steps."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redlet._native import Turn

#: Returns the turn to give as it ends.
Job = Callable[[], Turn | None]

_state_of_thread = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_GetDict", ctypes.pythonapi))


class SpareThread:
    def __init__(self, make_thread: Callable[[Callable[[], None]], threading.Thread]) -> None:
        #: Given once for each job, and once more for the end.
        self.call = Turn()
        self.job: Job | None = None
        #: Whether its next job will find it as good as new.
        self.is_clean = True
        self.thread = make_thread(self._serve)
        self.thread.start()

    def wipe(self) -> None:
        """Removes what a job has left on this thread, which is the caller's."""
        if not self._own_keys.issuperset(self._state):
            for key in self._state.keys() - self._own_keys:
                if str(key).startswith(("thread.local.", "_thread._local.")):
                    del self._state[key]
        if sys.getprofile() is not self._profile:
            sys.setprofile(self._profile)
        # Since Python 3.13 the data of `threading.local` is out of reach.
        self.is_clean &= self._can_wipe and vars(self.thread) == self._attributes

    def dismiss(self) -> None:
        self.job = None
        self.call.give()

    def _serve(self) -> None:
        self._state: dict[Any, Any] = ctypes.cast(_state_of_thread() or 0, ctypes.py_object).value
        self._own_keys, self._profile = set(self._state), sys.getprofile()
        self._attributes, self._can_wipe = dict(vars(self.thread)), True
        sample = threading.local()
        sample.is_left = True
        self.wipe()
        self._can_wipe = not vars(sample)
        # What is left now is not for wiping, and need not be looked at again.
        self._own_keys = set(self._state)
        # An interruption that was meant for a job may come as it ends.
        with suppress(BaseException):
            self.call.take()
            while job := self.job:
                self.call.take(job())


class SpareThreads:
    """Those of one search."""

    def __init__(self, make_thread: Callable[[Callable[[], None]], threading.Thread]) -> None:
        self._make_thread = make_thread
        self._idle: list[SpareThread] = []

    def take(self) -> SpareThread:
        return self._idle.pop() if self._idle else SpareThread(self._make_thread)

    def put_back(self, spare: SpareThread) -> None:
        """For one whose job has ended."""
        if spare.is_clean:
            self._idle.append(spare)
        else:
            spare.dismiss()
            spare.thread.join()

    def close(self) -> None:
        while self._idle:
            self._idle[-1].is_clean = False
            self.put_back(self._idle.pop())
