"""What a step touched, in a form that tells at once whether two steps can be swapped."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache, lru_cache
from typing import NamedTuple

# What steps share beside keys, in the order of the bits in src/python/races.rs.
# READINGS is for steps that note the time. Time may pass between any two, so their order shows.
_SHARED = EVERYTHING, CLOCK, CHANNELS, KEY_NAMES, SCRIPTS, RANDOM, READINGS = (
    *("everything", "clock", "channels"),
    *("key names", "scripts", "random", "readings"),
)
#: Whatever is not a key has the same name in every run.
FIXED_NAMES: frozenset[Hashable] = frozenset(_SHARED)

Key = tuple[int, bytes]


class Effect(NamedTuple):
    """Two sets of keys and other shared things.

    A read observes, and a write both observes and alters. To alter without observing is to make a change
    that commutes with others like it, as adding a key does to the names of all keys.
    """

    observes: frozenset[Hashable] = frozenset({EVERYTHING})
    alters: frozenset[Hashable] = frozenset()

    @classmethod
    def reading(cls, *things: Hashable) -> Effect:
        return cls(frozenset({EVERYTHING, *things}))

    @classmethod
    def writing(cls, *things: Hashable) -> Effect:
        return cls(frozenset({EVERYTHING, *things}), frozenset(things))

    def conflicts_with(self, other: Effect) -> bool:
        return not (self.observes.isdisjoint(other.alters) and self.alters.isdisjoint(other.observes))

    def joined(self, other: Effect) -> Effect:
        if self is NOTHING:
            return other
        if other is NOTHING or other is self:
            return self
        return Effect(self.observes | other.observes, self.alters | other.alters)

    @property
    def keys(self) -> frozenset[Hashable]:
        return self.observes - FIXED_NAMES

    @property
    def changes_data(self) -> bool:
        return KEY_NAMES in self.alters or CHANNELS in self.alters


@lru_cache(maxsize=1024)
def traced(reads: tuple[Key, ...], writes: tuple[Key, ...], observed: int, altered: int) -> Effect:
    """From what `Tracer.take` returns."""
    if not (reads or writes or observed or altered):
        return NOTHING
    return Effect(_named(observed | 1).union(reads, writes), _named(altered).union(writes))


@cache
def _named(bits: int) -> frozenset[Hashable]:
    return frozenset(name for bit, name in enumerate(_SHARED) if bits >> bit & 1)


NOTHING = Effect()
ANYTHING = Effect.writing(EVERYTHING)
LISTENING = Effect.reading(CHANNELS)


class Names:
    """Tells the keys that have the same name in every run from those that may not, such as UUIDs.

    Within a run a name says which steps conflict. Between two runs it does only if it has been seen twice.
    """

    def __init__(self, trusted: bool) -> None:
        self._trusted = trusted
        self._first_seen: dict[Hashable, int] = {}
        self._lasting = set(FIXED_NAMES)

    def note(self, effect: Effect, run: int) -> None:
        if self._trusted and not effect.observes <= self._lasting:
            for name in effect.observes - self._lasting:
                if self._first_seen.setdefault(name, run) != run:
                    self._lasting.add(name)

    def may_conflict(self, one: Effect, other: Effect) -> bool:
        """For steps of different runs."""
        lasting = self._lasting
        if one.conflicts_with(other):
            return True
        if one.observes <= lasting or other.observes <= lasting:
            return False
        return not (one.alters <= lasting and other.alters <= lasting)

    def may_be_equal(self, one: Effect, other: Effect) -> bool:
        return one == other or self._lasting.isdisjoint(
            one.observes ^ other.observes | one.alters ^ other.alters
        )
