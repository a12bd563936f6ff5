"""What is known of one run so far: its steps, what each touched, and what they have taught."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from redlet.races.effects import ANYTHING, CLOCK, NOTHING, READINGS, Effect
from redlet.races.lessons import Learnt, Lessons, Trait
from redlet.races.requests import Connection
from redlet.races.spare_threads import SpareThreads
from redlet.races.steps import Event, Failure
from redlet.races.threads import Crew
from redlet.races.timeline import Timeline
from redlet.races.tracer import Tracer


class Rules(NamedTuple):
    """What is the same for each run of a search."""

    names: Sequence[str]
    #: For each task, the index of the first that is the same function.
    kinds: Sequence[int]
    max_steps: int
    lessons: Lessons
    #: Whether to see that tasks which are the same function begin alike.
    compares_twins: bool
    #: If given, only these tasks run, each after the end of the one before.
    one_by_one: Sequence[int] | None
    spares: SpareThreads
    #: The tokens of each loop that has seemed to be a poll, by its sites.
    tokens: dict[frozenset[int], frozenset[bytes]]


class Record:
    def __init__(self, rules: Rules, timeline: Timeline, tracer: Tracer) -> None:
        self.rules, self.timeline, self.tracer = rules, timeline, tracer
        self.crew = Crew(rules.spares)
        self.is_timed = self.knows(Trait.TIMED)
        tracer.minds_deadlines = self.knows(Trait.DEADLINES_COMPETE)
        self.events: list[Event] = []
        #: Each step's effect as polls see it, tries in vain too. For the search it may be wider.
        self.history: list[tuple[str, Effect]] = []
        self.failure: Failure | None = None
        #: What ends the run without a verdict.
        self.stop: Exception | None = None
        self.has_ended = False
        #: Each with whether it leaves the search incomplete.
        self.assumptions: dict[str, bool] = {}
        #: Whether a sleep has taken no time, because the time seemed to make no difference.
        self.has_ignored_sleep = False
        #: Whether commands have run outside any step since the last one.
        self.has_stray_commands = False
        #: Since data last changed: how often all have waited or polled, and whether polls got one more try.
        self.idle_waits = self.idle_tries = 0
        self.has_nudged = False
        #: The connections whose command is blocked, each with the keys that it waits on.
        self.blocked: dict[Connection, Effect] = {}
        self._things: dict[int, tuple[object, Hashable]] = {}

    @property
    def is_decided(self) -> bool:
        return bool(self.failure or self.stop or self.has_ended)

    def knows(self, trait: Trait) -> bool:
        return trait in self.rules.lessons.traits

    def learn(self, trait: Trait) -> None:
        if not (self.knows(trait) or self.stop or self.crew.disbanded):
            self.stop = Learnt(self.rules.lessons.with_traits(trait))

    def learn_locks(self, sites: Iterable[int]) -> None:
        self.stop = self.stop or Learnt(self.rules.lessons.with_locks(sites))

    def assume(self, sentence: str, is_gap: bool) -> None:
        self.assumptions[sentence] = is_gap

    def name_of(self, thing: object, lasting: Hashable = None) -> Hashable:
        """What stands for an object of Python's in an effect. A name that lasts is the same in every run."""
        return self._things.setdefault(id(thing), (thing, lasting or object()))[1]

    def touch(self, effect: Effect) -> None:
        """Adds to what the present step has done."""
        if self.events and not self.crew.disbanded:
            event, (actor, known) = self.events[-1], self.history[-1]
            joined = known.joined(effect)
            event.effect = joined if event.effect is known else event.effect.joined(effect)
            self.history[-1] = actor, joined

    def widen(self, effect: Effect) -> None:
        """As `touch`, but polls do not hear of it."""
        if self.events and not self.crew.disbanded:
            self.events[-1].effect = self.events[-1].effect.joined(effect)

    def order_with_all(self) -> None:
        """For a step that takes away another actor's turn."""
        self.widen(ANYTHING)

    def trace(self, more: Effect = NOTHING) -> Effect:
        """Adds what the engine has done to the present step."""
        effect = more.joined(self.tracer.take())
        self.touch(effect)
        if effect.changes_data:
            self.idle_waits = self.idle_tries = 0
            self.has_nudged = False
            self.note_deadlines()
        if CLOCK in effect.observes:
            self.learn(Trait.TIMED)
        return effect

    def untraced(self, action: Callable[[], None]) -> None:
        """For commands that are no step, and must not count as a part of one."""
        self.trace()
        action()
        self.tracer.take()

    def ignore_time(self, seconds: float = 0, due: int | None = None) -> None:
        if not self.is_timed and not self.timeline.ignore(seconds, due):
            self.learn(Trait.TIMED)

    def note_deadlines(self) -> None:
        if not self.is_timed and (expiry := self.tracer.next_expiry()) is not None:
            self.ignore_time(due=self.timeline.of_expiry(expiry))

    def note_blocked(self, connection: Connection, effect: Effect) -> None:
        """Waiters are served in order, so to join or leave a key's queue is to write the key."""
        self.blocked[connection] = Effect.writing(*effect.keys)
        self.touch(self.blocked[connection])
        if (timeout := self.tracer.next_timeout()) is not None:
            self.ignore_time(due=self.timeline.of_timeout(timeout))
            if self.tracer.minds_deadlines:
                self.touch(Effect.writing(READINGS))

    def note_unblocked(self) -> None:
        for connection, queue in list(self.blocked.items()):
            connection.update_status()
            if not connection.is_blocked:
                del self.blocked[connection]
                self.touch(queue)
