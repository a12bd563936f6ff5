"""Chooses the orders to try: dynamic partial-order reduction with source sets and sleep sets.

The method is that of Abdulla, Aronis, Jonsson and Sagonas, "Optimal Dynamic Partial Order Reduction" (2014).
After each run, every pair of conflicting steps that could have come the other way round marks an earlier
point at which another actor must be tried. The marks wait in a queue, those with the fewest switches first.

The search knows moves and effects, and nothing of threads, Redis or clocks.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from redlet.races.effects import Effect, Names
from redlet.races.steps import TIME, Event, Twin, actor_of, default_choice, is_fault, is_hold, is_plain

# A loop that writes as it waits can always go round once more. It shows as run after run that is the longest.
_MOST_RECORDS = 40


class Diverged(Exception):
    """A run did not do what an earlier one did, given the same order."""

    def __init__(self, before: Event, now: Event | None) -> None:
        self.before, self.now = before, now

    @property
    def only_in_keys(self) -> bool:
        now = self.now
        return now is not None and now.names == self.before.names and now.choices == self.before.choices


@dataclass(slots=True)
class _Point:
    """A point in the tree of orders, before a step."""

    reached_by: _Step | None
    choices: list[str]
    twins: Mapping[str, Twin]
    #: The moves that need not be made here, each with what it would do. It grows as they are made.
    asleep: dict[str, Effect]
    #: The moves that have been made here, or are in the queue.
    marked: set[str] = field(default_factory=set)


@dataclass(slots=True)
class _Step:
    point: _Point
    move: str
    #: The switches and faults up to here.
    cost: int
    event: Event | None = None
    #: A bit for each step that must come before this one.
    past: int = 0


class Search:
    def __init__(self, every_order: bool, trusts_names: bool) -> None:
        self._every_order = every_order
        self._names = Names(trusts_names)
        self._path: list[_Step] = []
        self._queue: list[tuple[int, int, _Step]] = []
        self._marks = itertools.count()
        self._runs = self._longest = self._records = 0

    @property
    def seems_endless(self) -> bool:
        return self._records > _MOST_RECORDS

    @property
    def waiting(self) -> int:
        """How many orders are known to be left."""
        return len(self._queue)

    def choose(self, events: Sequence[Event], choices: list[str], twins: Mapping[str, Twin]) -> str:
        path, depth = self._path, len(events)
        last = events[-1].actor if events else None
        if depth > len(path):
            return default_choice(last, depth, choices)
        if events:
            self._compare(events[-1], path[depth - 1])
        if depth < len(path):
            step = path[depth]
            if step.move not in choices and not is_hold(step.move):
                raise Diverged(step.event or Event(step.move, [], actor_of(step.move)), None)
            return step.move
        point = _Point(path[-1] if path else None, choices, twins, self._still_asleep(events, choices))
        awake = choices
        if twins or point.asleep:
            for actor, twin in twins.items():
                self._use_twin(point, actor, twin)
            awake = [move for move in choices if move not in point.asleep and actor_of(move) not in twins]
        if not awake:
            # Whatever follows has been seen in another order, and needs no points.
            return default_choice(last, depth, choices)
        move = default_choice(last, depth, awake)
        point.marked.add(move)
        path.append(_Step(point, move, _cost(point, move)))
        return move

    def learn(self, events: Sequence[Event]) -> None:
        """Takes in a run that has ended."""
        path = self._path
        if len(events) < len(path):
            step = path[len(events)]
            raise Diverged(step.event or Event(step.move, [], actor_of(step.move)), None)
        if path:
            self._compare(events[len(path) - 1], path[-1])
        self._runs += 1
        if len(events) > self._longest:
            self._longest, self._records = len(events), self._records + 1
        latest: dict[str, int] = {}
        for index, step in enumerate(path):
            if step.event is None:
                step.event = events[index]
                step.point.asleep[step.move] = step.event.effect
                self._mark_alternatives(step, events[index + 1].choices if index + 1 < len(events) else [])
                if not self._every_order:
                    for earlier in self._races_of(events, index, latest.get(step.event.actor)):
                        self._reverse(earlier, index)
            latest[step.event.actor] = index

    def has_points_for(self, events: Sequence[Event]) -> bool:
        """False for a run whose end had been seen in another order."""
        return len(self._path) == len(events)

    def add(self, depth: int, move: str) -> None:
        """Has a move that is not among the choices tried in the place of one step of the last run."""
        self._mark(self._path[depth].point, move)

    def move_on(self) -> bool:
        """Sets up the next order, and returns whether there is one."""
        if not self._queue:
            return False
        step: _Step | None = heapq.heappop(self._queue)[2]
        self._path = []
        while step:
            self._path.append(step)
            step = step.point.reached_by
        self._path.reverse()
        return True

    def _compare(self, now: Event, step: _Step) -> None:
        self._names.note(now.effect, self._runs)
        before = step.event
        if before is None or (before.commands == now.commands and before.effect == now.effect):
            return
        if before.names != now.names or not self._names.may_be_equal(before.effect, now.effect):
            raise Diverged(before, now)

    def _still_asleep(self, events: Sequence[Event], choices: list[str]) -> dict[str, Effect]:
        if not events or self._every_order:
            return {}
        point, last = self._path[-1].point, events[-1]
        if not (asleep := point.asleep.copy()):
            return asleep
        for actor, twin in point.twins.items():
            if twin.other in asleep:
                asleep[actor] = asleep[twin.other]
        return {
            move: effect
            for move, effect in asleep.items()
            if move in choices and actor_of(move) != last.actor
            if not self._names.may_conflict(effect, last.effect)
        }

    def _use_twin(self, point: _Point, actor: str, twin: Twin) -> None:
        """Only one of two twins is tried. The other's orders mirror its own, and so do their races.

        Nobody sees those races, so every move is tried at the points where the mirror image differs.
        """
        if actor in point.asleep:
            point.asleep.setdefault(twin.other, point.asleep[actor])
        if twin.since is not None:
            for step in self._path[twin.since :]:
                if not step.point.marked.issuperset(step.point.choices):
                    for move in step.point.choices:
                        self._mark(step.point, move)

    def _mark_alternatives(self, step: _Step, next_choices: list[str]) -> None:
        """Marks the moves that no race would lead to, because the run need never make them."""
        point, event = step.point, step.event
        assert event is not None
        for move in point.choices:
            if move in point.marked:
                continue
            if self._every_order or move[0].isalpha() or actor_of(move) == event.actor:
                is_needed = True
            else:
                # The step took away this actor's turn.
                is_needed = is_plain(move) and move not in next_choices
            if is_needed:
                self._mark(point, move)

    def _mark(self, point: _Point, move: str) -> None:
        actor = actor_of(move)
        if twin := point.twins.get(actor):
            move = twin.other + move[len(actor) :]
        if move not in point.marked and move not in point.asleep:
            point.marked.add(move)
            step = _Step(point, move, _cost(point, move))
            heapq.heappush(self._queue, (step.cost, -next(self._marks), step))

    def _races_of(self, events: Sequence[Event], index: int, previous: int | None) -> list[int]:
        """Works out a step's past, and returns the steps that are in it only because they conflict.

        `previous` is the step that its actor took before.
        """
        path, event = self._path, events[index]
        past = 0 if previous is None else path[previous].past | 1 << previous
        races = [] if event.rival is None or past >> event.rival & 1 else [event.rival]
        for cause in event.after:
            past |= path[cause].past | 1 << cause
        others = (1 << index) - 1 & ~past
        while others:
            earlier = others.bit_length() - 1
            if events[earlier].effect.conflicts_with(event.effect):
                races.append(earlier)
                past |= path[earlier].past | 1 << earlier
            others &= ~(past | 1 << earlier)
        path[index].past = past
        return races

    def _reverse(self, first: int, second: int) -> None:
        """Sees to it that some order has the second step before the first."""
        path, point = self._path, self._path[first].point
        if point.marked.issuperset(point.choices):
            return
        # Of the steps that can move before the first, those that need no other could begin such an order.
        movable, starter = 0, None
        for at in range(first + 1, second + 1):
            step = path[at]
            if at < second and step.past >> first & 1:
                continue
            if not step.past & movable:
                actor = actor_of(step.move)
                actor = twin.other if (twin := point.twins.get(actor)) else actor
                if actor in point.choices:
                    if actor in point.marked or actor in point.asleep:
                        starter = actor
                        break
                    starter = starter or actor
            movable |= 1 << at
        for move in point.choices:
            if actor_of(move) == starter:
                self._mark(point, move)


def _cost(point: _Point, move: str) -> int:
    """A switch costs one if the last actor could have gone on. So does a fault, or a hold-up."""
    before = point.reached_by
    if move == TIME or is_hold(move):
        is_switch = any(map(is_plain, point.choices))
    else:
        last = actor_of(before.move) if before else TIME
        is_switch = last not in (TIME, actor_of(move)) and last in point.choices
    return (before.cost if before else 0) + (is_switch or is_fault(move))
