"""The model of time: what time it is in a run, and to which moment it may move next.

A tick moves it to the next moment at which something is due, and a hold-up by some length short of that. Both
are free if nobody could run, or if those who could are held up by another task's sleep. Otherwise they spend
the run's `max_pause`.

It knows deadlines, and nothing of threads or of the search.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Collection, Sequence
from typing import NamedTuple

from redlet import _native

_CENTURY = 100 * 365 * 86400


def microseconds(seconds: float) -> int:
    return round(min(seconds, _CENTURY) * 1e6) or int(seconds > 0)


class Alarm(NamedTuple):
    """The end of a wait."""

    at: int
    #: The task, if the wait is a sleep outside a poll.
    sleeper: int | None = None
    #: The task, if the wait is a poll's sleep.
    poller: int | None = None


class Room(NamedTuple):
    """For a hold-up."""

    milliseconds: int
    is_free: bool


NO_ROOM = Room(0, False)


class Tick(NamedTuple):
    to: int
    #: What it takes from the pause.
    cost: int


class Timeline:
    """All its times are microseconds since the tasks began."""

    def __init__(
        self, engines: Sequence[_native.Engine], start: int, max_pause: float, is_lone: bool
    ) -> None:
        """A lone task has no thread or coroutine beside it, and is held up only for its own timeouts."""
        # The engine refers back to this, and should be freed without the collector.
        self._engine, self.start, self.is_lone = weakref.ref(engines[0]), start, is_lone
        for engine in engines:
            _native.freeze_clock_at(engine, start)
        self.now = 0
        self._pause_left = microseconds(max_pause)
        self._has_pause = max_pause > 0
        self._readings = 0
        #: How far the clocks are ahead of `now`, by hold-ups in which sleeps and timeouts stood still too.
        self._skew = 0
        # While time is ignored: all that it could have come to, and the soonest that anything is due.
        self._ignored, self._soonest = self._pause_left, math.inf

    def read(self, not_before: int = 0, is_unique: bool = True) -> int:
        """The time since the epoch. Readings differ, because code uses them as unique names."""
        self._readings += is_unique
        return self.start + self._skew + max(self.now, not_before) + self._readings

    def after(self, seconds: float) -> int:
        return self.now + microseconds(seconds)

    def of_timeout(self, milliseconds: int) -> int:
        """The moment of a deadline that the engine gave, which is cut to the millisecond."""
        return max(milliseconds * 1000 - self.start - self._skew, (self.now // 1000 + 1) * 1000)

    def of_expiry(self, milliseconds: int) -> int:
        """A key lives through the millisecond of its deadline."""
        return self.of_timeout(milliseconds + 1)

    def next_tick(self, alarms: Sequence[Alarm], expiry: int | None, held: Collection[int]) -> Tick | None:
        """How time could move now, with the tasks in `held` kept from running."""
        moments = [alarm.at for alarm in alarms] + ([] if expiry is None else [expiry])
        if not moments:
            return None
        to, sleepers = min(moments), {alarm.sleeper for alarm in alarms} - {None}
        if all(sleepers - {task} for task in held):
            return Tick(to, 0)
        wanted = [alarm.at for alarm in alarms if alarm.sleeper is None] if self.is_lone else moments
        return (
            Tick(to, to - self.now) if min(wanted, default=math.inf) - self.now <= self._pause_left else None
        )

    @property
    def may_hold(self) -> bool:
        return not self.is_lone and self._has_pause

    def room(self, alarms: Sequence[Alarm], deadline: int | None, held: Collection[int]) -> Room:
        """How long the tasks in `held` could be kept from running, short of the engine's next deadline."""
        if self.is_lone:
            return NO_ROOM
        sleepers = {alarm.sleeper for alarm in alarms} - {None}
        ends = [] if deadline is None else [deadline - 1]
        is_free = bool(sleepers) and all(sleepers - {task} for task in held)
        if is_free:
            # A poll can be held up with the others.
            ends += [each.at - 1 for each in alarms if each.poller is None or not sleepers - {each.poller}]
        else:
            ends.append(self.now + self._pause_left)
        return Room((min(ends) - self.now) // 1000, is_free)

    def left_of(self, room: Room) -> int:
        """The milliseconds of an earlier room that leave enough of the pause for what came after."""
        return room.milliseconds if room.is_free else min(room.milliseconds, self._pause_left // 1000)

    def hold(self, milliseconds: int, room: Room) -> int:
        """Returns the microseconds for which there was room."""
        length = min(milliseconds, room.milliseconds) * 1000
        self._advance(length)
        if room.is_free:
            self.now += length
        else:
            self._skew, self._pause_left = self._skew + length, self._pause_left - length
        return length

    def move(self, tick: Tick) -> None:
        self._advance(tick.to - self.now)
        self.now, self._pause_left = tick.to, self._pause_left - tick.cost

    def _advance(self, length: int) -> None:
        if (engine := self._engine()) is not None:
            _native.Clock(engine)._advance(length)

    def ignore(self, seconds: float = 0, due: int | None = None) -> bool:
        """Notes a sleep that took no time, or a deadline. Returns whether none could have been reached."""
        self._ignored += microseconds(seconds)
        if due is not None:
            self._soonest = min(self._soonest, due - self.now)
        return self._ignored < self._soonest
