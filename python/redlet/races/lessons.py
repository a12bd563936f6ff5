"""What a search learns of its tasks. It begins on the cheapest beliefs, and again if one proves wrong."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple


class Trait(str, Enum):
    """Each has the letter that stands for it in a schedule."""

    #: The time can make a difference. Until then the clock stands still, and a sleep is a plain step.
    TIMED = "T"
    #: Deadlines of keys or of blocked commands pass, so it matters how late each was set.
    DEADLINES_COMPETE = "D"
    #: Tasks wait for each other in a way that is no step, so no order is skipped.
    SHARES_PYTHON = "L"
    #: What a task does before its first command matters, so its start is a step of its own.
    STARTS_MATTER = "S"
    #: It shows when a coroutine goes on after a command: it reads the clock, is cancelled, or the like.
    RESUMPTIONS_MATTER = "R"
    #: It matters which of an executor's jobs ends first.
    JOBS_COMPETE = "J"
    #: Tasks that are the same function differ all the same.
    UNEQUAL = "U"
    #: Tasks send or return times, which may have come from any clock.
    SENDS_TIMES = "P"
    #: A key's name may come back in another run and mean another key.
    NAMES_VARY = "N"
    #: What looked like a new token in each try of a loop is data, such as IDs that it works through.
    LITERAL = "W"


class Poll(Enum):
    """How much is known of a loop that asks the same until the answer changes."""

    #: A try in vain leaves the task exactly as it was, so it need not be made.
    PURE = "p"
    #: As that, but for the clock or a `for` that may end the loop. Its tries are made, one upon another.
    BOUNDED = "b"
    #: It keeps count in a variable, so each number of tries may lead to something else.
    COUNTING = "c"


class Lessons(NamedTuple):
    traits: frozenset[Trait] = frozenset()
    #: Each with a number for its place in the code.
    polls: frozenset[tuple[int, Poll]] = frozenset()
    #: A number for each function that uses a lock or a simple queue which actors share.
    locks: frozenset[int] = frozenset()

    def with_traits(self, *traits: Trait) -> Lessons:
        return self._replace(traits=self.traits.union(traits))

    def with_locks(self, sites: Iterable[int]) -> Lessons:
        return self._replace(locks=self.locks.union(sites))

    def with_polls(self, sites: frozenset[int], kind: Poll) -> Lessons:
        others = [(site, known) for site, known in self.polls if site not in sites]
        return self._replace(polls=frozenset([*others, *((site, kind) for site in sites)]))


class Learnt(Exception):
    """The search must begin again, knowing this."""

    def __init__(self, lessons: Lessons) -> None:
        self.lessons = lessons
