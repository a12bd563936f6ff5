"""An engine's clock, and the way that Python's own can follow it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from numbers import Number
from typing import Any

from redlet import _native
from redlet._block import Block

# Deadlines are 64-bit milliseconds and the clock 64-bit microseconds; this leaves room for many advances.
_LONGEST_ADVANCE = timedelta(days=365 * 1000)

# The engine whose time Python has, if any, with the object by which time-machine moves it.
_travellers: dict[_native.Engine, Any] = {}


class Clock(_native.Clock):
    """An engine's time. It is the wall clock, or freezegun's or time-machine's, until it is moved."""

    def advance(self, by: float | timedelta) -> None:
        """Moves time on by seconds or a timedelta: keys expire, and blocked commands time out."""
        seconds: Any = by.total_seconds() if isinstance(by, timedelta) else by
        if not isinstance(by, Number | timedelta):
            raise TypeError(f"the clock advances by seconds or a timedelta, not by {by!r}")
        if not seconds >= 0:
            raise ValueError(f"the clock only moves forward, so it cannot advance by {by!r}")
        if seconds > _LONGEST_ADVANCE.total_seconds():
            raise ValueError(f"the clock advances by at most 1000 years, not by {by!r}")
        microseconds = round(seconds * 1_000_000)
        # First, so that a thread that the advance wakes finds Python's time moved as well.
        if traveller := _travellers.get(self._engine):
            traveller.shift(timedelta(microseconds=microseconds))
        self._advance(microseconds)

    def freeze(self) -> None:
        """Stops time, until `resume`. `advance` still moves it."""
        super().freeze()
        self._set_python_time()

    def resume(self) -> None:
        """Lets time run on from where it stands."""
        super().resume()
        self._set_python_time()

    def shared(self) -> Block[Clock]:
        """Makes `time.time`, `datetime.now` and the like follow this clock. It needs time-machine."""
        try:
            import time_machine
        except ImportError as error:
            raise ImportError("clock.shared() needs time-machine: pip install time-machine") from error

        def sharing() -> Iterator[Clock]:
            engine = self._engine
            if _travellers and engine not in _travellers:
                raise RuntimeError("Python's time follows another engine's clock already")
            with ExitStack() as undo:
                if not _travellers:
                    self._lead(True)
                    undo.callback(self._lead, False)
                    _travellers[engine] = undo.enter_context(time_machine.travel(self.now()))
                    undo.callback(_travellers.clear)
                    self._set_python_time()
                yield self

        return Block("clock.shared", sharing)

    def _set_python_time(self) -> None:
        if traveller := _travellers.get(self._engine):
            now, is_frozen = self._reading()
            seconds, microseconds = divmod(now, 1_000_000)
            # A float would round the microseconds.
            traveller.move_to(seconds, tick=not is_frozen)
            traveller.shift(timedelta(microseconds=microseconds))
            # time-machine starts to tick when it is first read.
            time.time()

    def __repr__(self) -> str:
        return f"<redlet.Clock at {self.now():.6f}>"
