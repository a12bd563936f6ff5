"""Gives the code of a run the run's time, and sleeps that take none. Other threads get the real thing."""

from __future__ import annotations

import datetime
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from types import FrameType
from typing import Any

from redlet.races import frames
from redlet.races.actors import Actor, current_actor
from redlet.races.effects import READINGS, Effect
from redlet.races.lessons import Trait
from redlet.races.replacing import StandIn
from redlet.races.requests import Look
from redlet.races.timeline import Tick, Timeline

#: The time of the run that this code is a part of, for its setup and check.
current_timeline: ContextVar[Timeline | None] = ContextVar("redlet_timeline", default=None)

STOPWATCH = "Installed packages were taken to use perf_counter only to measure how long something takes."
_READING = Effect.writing(READINGS)
# freezegun's class hides the real one, which is its base.
_DATETIME: type[datetime.datetime] = next(
    each for each in reversed(datetime.datetime.__mro__) if "utcnow" in vars(each)
)


def read_clock(actor: Actor) -> None:
    actor.stage.learn(Trait.TIMED)
    actor.do_or_touch(Look(_READING))


def _read_stopwatch(actor: Actor, caller: FrameType) -> None:
    """`perf_counter` has no fixed zero. A package measures with it, whoever else has read it before."""
    if actor.stage.knows(Trait.SENDS_TIMES) or not frames.package_of(caller.f_code.co_filename):
        return read_clock(actor)
    actor.stage.learn(Trait.TIMED)
    actor.stage.assume(STOPWATCH, is_gap=False)
    actor.do_or_touch(Look(Effect.reading(READINGS)))


def microseconds_for(caller: FrameType, is_stopwatch: bool = False) -> int | None:
    """The time since the epoch, or None outside a run.

    Python and redis-py read clocks for logs, metrics and their own timeouts. That is no step.
    """
    if actor := current_actor():
        is_step = frames.is_users(caller) and not actor.worker.is_abandoned
        if is_step and is_stopwatch:
            _read_stopwatch(actor, caller)
        elif is_step:
            read_clock(actor)
        return actor.stage.timeline.read(actor.wakes_at, is_unique=is_step)
    timeline = current_timeline.get()
    return timeline.read(is_unique=frames.is_users(caller)) if timeline else None


def _sleep(real: Callable[[float], None]) -> Callable[[float], None]:
    def sleep(seconds: float) -> None:
        actor, timeline = current_actor(), current_timeline.get()
        if not seconds > 0 or not (actor or timeline):
            real(seconds)
        elif actor:
            for request in actor.sleep_for(seconds, sys._getframe(1)):
                actor.do(request)
        elif timeline:
            timeline.move(Tick(timeline.after(seconds), 0))

    return sleep


def _clock(real: Callable[..., Any], name: str) -> Callable[..., Any]:
    in_nanoseconds, is_stopwatch = name.endswith("_ns"), name.startswith("perf_counter")

    def clock(*which: Any) -> Any:
        now = microseconds_for(sys._getframe(1), is_stopwatch)
        return real(*which) if now is None else now * 1000 if in_nanoseconds else now / 1e6

    return clock


def _calendar(real: Callable[..., Any]) -> Callable[..., Any]:
    def calendar(seconds: float | None = None) -> Any:
        now = microseconds_for(sys._getframe(1)) if seconds is None else None
        return real(seconds if now is None else now // 1_000_000)

    return calendar


def _strftime(real: Callable[..., str]) -> Callable[..., str]:
    def strftime(pattern: str, *moment: Any) -> str:
        now = None if moment else microseconds_for(sys._getframe(1))
        return real(pattern, *(moment if now is None else [time.localtime(now // 1_000_000)]))

    return strftime


def _now(real: Any) -> Any:
    def now(cls: Any, tz: datetime.tzinfo | None = None) -> Any:
        moment = microseconds_for(sys._getframe(1))
        return real.__get__(None, cls)(tz) if moment is None else cls.fromtimestamp(moment / 1e6, tz)

    return classmethod(now)


def _utcnow(real: Any) -> Any:
    def utcnow(cls: Any) -> Any:
        if (moment := microseconds_for(sys._getframe(1))) is None:
            return real.__get__(None, cls)()
        return cls.fromtimestamp(moment / 1e6, datetime.timezone.utc).replace(tzinfo=None)

    return classmethod(utcnow)


def _frozen_now(real: Callable[[], datetime.datetime]) -> Callable[[], datetime.datetime]:
    def now() -> datetime.datetime:
        if (moment := microseconds_for(sys._getframe(2))) is None:
            return real()
        return _DATETIME(1970, 1, 1) + datetime.timedelta(microseconds=moment)

    return now


def stand_ins() -> list[StandIn]:
    """While freezegun is on, its `datetime` and `date` have a clock of their own."""
    freezegun = sys.modules.get("freezegun.api")
    if freezegun and freezegun.freeze_factories:
        return [*_STAND_INS, StandIn(freezegun, "get_current_time", _frozen_now)]
    return _STAND_INS


_CLOCKS = "time", "monotonic", "perf_counter", "clock_gettime"
_STAND_INS = [
    StandIn(time, "sleep", _sleep),
    *(StandIn(time, name, partial(_clock, name=name)) for each in _CLOCKS for name in (each, f"{each}_ns")),
    *(StandIn(time, name, _calendar) for name in ("gmtime", "localtime", "ctime")),
    StandIn(time, "strftime", _strftime),
    StandIn(_DATETIME, "now", _now),
    StandIn(_DATETIME, "utcnow", _utcnow),
]
