"""Finds the hold-ups that matter although nothing is due at their end, as when a task compares two times.

Only the task's code knows such a moment. So each run is repeated with the longest possible hold-up before
each step that notes the time. If the tasks then do something else, halving finds the shortest hold-up with
that effect. The search gets it as a move, to try in every order and with what is left of the pause.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise

from redlet.races import variables
from redlet.races.effects import READINGS
from redlet.races.run import Run
from redlet.races.schedules import chosen
from redlet.races.steps import HOLD, Event, is_hold

# The first hold-up at a line of code is tried at this many lengths, in case only some in the middle matter.
_FIRST_LENGTHS = 8
_MOST_LENGTHS, _MOST_STEPS = 8, 40
# Times and lengths of time that are too short to be taken for tokens, and RESP's counts of their bytes.
_TIMES = re.compile(rb"\$\d+\r|[\d*]+:\d\d:[\d.*]+|-?\d+\.\d+(e-\d+)?|\de-\d+")

BETWEEN = (
    "Where the tasks did the same after a shorter and a longer hold-up, apart from the times that they "
    "noted, they were taken to do so after any between."
)
_GRADUAL = (
    "What a task does changes gradually with the time that it is held up, and not every length was tried."
)
_MANY = f"Tasks note the time at more than {_MOST_STEPS} steps of a run, and were not held up before each."

#: For each step, and last for the results: what was done, and with which values.
Course = list[tuple[Hashable, bytes]]


class Failed(Exception):
    """One of the repeated runs has failed."""

    def __init__(self, run: Run) -> None:
        self.run = run


class _TooMany(Exception):
    pass


class Holds:
    def __init__(self, attempt: Callable[[list[str]], Run]) -> None:
        """`attempt` makes a run that follows these moves."""
        self._attempt = attempt
        #: By a step's place in the code: the milliseconds that have mattered there.
        self._lengths: dict[Hashable, set[int]] = defaultdict(set)
        #: The places at which values change too gradually to be followed.
        self._gradual: set[Hashable] = set()
        #: The deeds whose values are random.
        self._noisy: set[Hashable] = set()
        #: Each with whether it leaves the search incomplete.
        self.assumptions: dict[str, bool] = {}

    def moves_for(self, run: Run) -> Iterator[tuple[int, str]]:
        """Each with the index of the step that it could take the place of."""
        rooms = {
            index: room
            for index, event in enumerate(run.events)
            if READINGS in event.effect.observes and (room := run.engine.timeline.left_of(event.room))
        }
        if not rooms:
            return
        self.assumptions[BETWEEN] = False
        indexes, course = list(rooms), _course(run)
        if len(indexes) > _MOST_STEPS:
            self.assumptions[_MANY] = True
            indexes = [*indexes[:2], indexes[len(indexes) // 2], indexes[-1]]
        for index in indexes:
            trial = _Trial(run.events, index, course, self._attempt, self._noisy)
            for length in self._lengths_that_matter(trial, rooms[index], run.events[index]):
                yield trial.index, trial.move(length)

    def _lengths_that_matter(self, trial: _Trial, room: int, event: Event) -> list[int]:
        place = event.place, *event.names, event.task
        count = 1 if place in self._lengths else _FIRST_LENGTHS
        known, ends = self._lengths[place], sorted({room * part // count for part in range(count + 1)})
        found: list[int] = []
        try:
            for short, long in pairwise(ends):
                trial.find_changes(short, long, known, place not in self._gradual, found)
        except _TooMany:
            self.assumptions[_GRADUAL] = True
            if place not in self._gradual:
                self._gradual.add(place)
                return self._lengths_that_matter(trial, room, event)
        known.update(found)
        return found


class _Trial:
    """One order, with hold-ups of different lengths before one of its steps."""

    def __init__(
        self,
        events: Sequence[Event],
        index: int,
        course: Course,
        attempt: Callable[[list[str]], Run],
        noisy: set[Hashable],
    ) -> None:
        # A hold-up that is there already is lengthened.
        is_held = index > 0 and is_hold(events[index - 1].move)
        self.index, self._least = index - is_held, int(events[index - 1].move[1:]) if is_held else 0
        self._before, self._after = chosen(events[: self.index]), chosen(events[index:])
        # A hold-up leaves a poll fewer tries, which is for `polling` to vary. What follows is left out.
        steps = [event for event in events if not is_hold(event.move)]
        start = index - sum(is_hold(event.move) for event in events[:index])
        self._end = next((at for at in range(start, len(steps)) if steps[at].has_tries), None)
        self._attempt, self._courses = attempt, {0: course[: self._end]}
        self._noisy, self._repeated = noisy, set[int]()

    def move(self, milliseconds: int) -> str:
        return f"{HOLD}{self._least + milliseconds}"

    def find_changes(
        self, short: int, long: int, likely: set[int], by_values: bool, found: list[int]
    ) -> None:
        """Adds each length up to `long` with which the tasks do something else than with one less."""
        if self._are_alike(short, long, by_values):
            return
        if long - short == 1:
            if len(found) == _MOST_LENGTHS:
                raise _TooMany
            return found.append(long)
        guesses = (
            guess for length in sorted(likely) for guess in (length - 1, length) if short < guess < long
        )
        middle = next(guesses, (short + long) // 2)
        self.find_changes(short, middle, likely, by_values, found)
        self.find_changes(middle, long, likely, by_values, found)

    def _are_alike(self, short: int, long: int, by_values: bool) -> bool:
        for length in {short, long} - self._courses.keys():
            self._courses[length] = self._run(length)
        one, other = self._courses[short], self._courses[long]
        if [deed for deed, _ in one] != [deed for deed, _ in other]:
            return False
        if not by_values or one == other:
            return True
        # A value is random if it differs when the same order is run again.
        for length in sorted({short, long} - self._repeated):
            if not _differences(one, other) <= self._noisy:
                self._noisy |= _differences(self._courses[length], self._run(length))
                self._repeated.add(length)
        return _differences(one, other) <= self._noisy

    def _run(self, milliseconds: int) -> Course:
        run = self._attempt([*self._before, self.move(milliseconds), *self._after])
        if run.failure:
            raise Failed(run)
        return _course(run)[: self._end]


def _differences(one: Course, other: Course) -> set[Hashable]:
    return {mine[0] for mine, theirs in zip(one, other, strict=False) if mine != theirs}


def _course(run: Run) -> Course:
    course: Course = []
    for event in run.events:
        if is_hold(event.move):
            continue
        effect, words = event.effect, [b" ".join(each) for each in event.commands if isinstance(each, list)]
        # What a mere reading gives, such as a TTL, matters only through what the task does next.
        if isinstance(event.reply, bytes) and (effect.changes_data or READINGS not in effect.observes):
            words.append(event.reply)
        deed = event.move, event.place, *event.names, effect.changes_data
        course.append((deed, _without_times(b" ".join(words))))
    return [*course, (None, _without_times(ascii(variables.value_of(run.results)).encode()))]


def _without_times(text: bytes) -> bytes:
    return _TIMES.sub(b"*", variables.without_tokens(text))
