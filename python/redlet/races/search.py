"""Chooses the orders to try: dynamic partial-order reduction with source sets and sleep sets.

The method is that of Abdulla, Aronis, Jonsson and Sagonas, "Optimal Dynamic Partial Order Reduction" (2014).
After each run, every pair of conflicting steps that could have come the other way round marks an earlier
point at which another task must be tried.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from redlet.races.effects import Effect
from redlet.races.steps import TIME, Event

# A task gives way after this many steps in a row, in case it is waiting for another in a loop that writes.
_LONGEST_TURN = 200
# Such a loop can always go round once more. It shows as run after run that is longer than any before.
_MOST_RECORDS = 40


class Chooser(Protocol):
    def choose(self, events: Sequence[Event], choices: list[int]) -> int:
        """Which of `choices` takes the step that follows `events`."""


def default_choice(events: Sequence[Event], choices: list[int]) -> int:
    """Stays with one task while it can go on, which keeps an order easy to read."""
    last = events[-1].task if events else TIME
    if last in choices and len(events) % _LONGEST_TURN:
        return last
    return next((task for task in choices if task > last), choices[0])


class Diverged(Exception):
    """A run did not do what the one before it did, given the same order."""

    def __init__(self, before: Event, now: Event | None) -> None:
        self.before, self.now = before, now

    @property
    def only_in_keys(self) -> bool:
        now = self.now
        return now is not None and now.names == self.before.names and now.choices == self.before.choices


@dataclass(slots=True)
class _Point:
    """A point in the current order, before one of its steps."""

    task: int
    #: The tasks that need not be tried here, each with the step that it would take.
    asleep: dict[int, Effect]
    to_try: set[int] = field(default_factory=set)
    event: Event | None = None
    #: A bit for each step that must come before this one.
    past: int = 0


class Search:
    def __init__(self, every_order: bool) -> None:
        self._every_order = every_order
        self._points: list[_Point] = []
        self._longest = self._records = 0

    @property
    def seems_endless(self) -> bool:
        return self._records > _MOST_RECORDS

    def choose(self, events: Sequence[Event], choices: list[int]) -> int:
        points, depth = self._points, len(events)
        if events:
            self._compare(events, depth - 1)
        if depth < len(points):
            if points[depth].task not in choices:
                raise Diverged(points[depth].event or Event(points[depth].task, []), None)
            return points[depth].task
        if depth > len(points):
            return default_choice(events, choices)
        asleep = {}
        if events and not self._every_order:
            earlier = points[-1].asleep.items()
            asleep = {task: step for task, step in earlier if not step.conflicts_with(events[-1].effect)}
        awake = [task for task in choices if task not in asleep]
        # With none awake, whatever follows has been seen in another order, and needs no points.
        task = default_choice(events, awake or choices)
        if awake:
            points.append(_Point(task, asleep))
        return task

    def learn(self, events: Sequence[Event]) -> None:
        """Takes in a run that has ended."""
        if len(events) < len(self._points):
            point = self._points[len(events)]
            raise Diverged(point.event or Event(point.task, []), None)
        if events:
            self._compare(events, len(events) - 1)
        if len(events) > self._longest:
            self._longest, self._records = len(events), self._records + 1
        for index, point in enumerate(self._points):
            if point.event is None:
                point.event = events[index]
                if self._every_order:
                    point.to_try.update(() if point.event.only_ends else point.event.choices)
                else:
                    for earlier in self._races_of(events, index):
                        self._reverse(earlier, index)

    def move_on(self) -> bool:
        """Sets up the next order, and returns whether there is one."""
        while self._points:
            point = self._points[-1]
            assert point.event is not None
            point.asleep[point.task] = point.event.effect
            if untried := point.to_try - point.asleep.keys():
                point.task, point.event = min(untried), None
                return True
            self._points.pop()
        return False

    def _compare(self, events: Sequence[Event], index: int) -> None:
        before, now = self._points[index].event if index < len(self._points) else None, events[index]
        if before and (before.effect != now.effect or before.names != now.names):
            raise Diverged(before, now)

    def _races_of(self, events: Sequence[Event], index: int) -> list[int]:
        """Works out a step's past, and returns the steps that are in it only because they conflict."""
        points, event = self._points, events[index]
        previous = next((at for at in reversed(range(index)) if events[at].task == event.task), None)
        past = (1 << index) - 1 if event.task == TIME else 0
        for cause in previous, event.after:
            if cause is not None:
                past |= points[cause].past | 1 << cause
        races = []
        for earlier in _members((1 << index) - 1 & ~past):
            if not past >> earlier & 1 and events[earlier].effect.conflicts_with(event.effect):
                races.append(earlier)
                past |= points[earlier].past | 1 << earlier
        points[index].past = past
        return races

    def _reverse(self, first: int, second: int) -> None:
        """Sees to it that some order has the second step before the first."""
        points, point = self._points, self._points[first]
        assert point.event is not None
        movable = [at for at in range(first + 1, second) if not points[at].past >> first & 1] + [second]
        bits = sum(1 << at for at in movable)
        starters = [points[at].task for at in movable if not points[at].past & bits]
        starters = [task for task in starters if task in point.event.choices]
        if starters and not any(task in point.to_try or task in point.asleep for task in starters):
            point.to_try.add(starters[0])


def _members(bits: int) -> Iterator[int]:
    """The places of the bits that are set, highest first."""
    while bits:
        place = bits.bit_length() - 1
        yield place
        bits ^= 1 << place
