"""What a step touched, in a form that tells at once whether two steps can be swapped."""

from __future__ import annotations

from typing import NamedTuple

# What steps share beside keys. src/python/races.rs has the same bits.
EVERYTHING, CLOCK, CHANNELS, KEY_NAMES, SCRIPTS, RANDOM = (1 << bit for bit in range(6))
_FIRST_KEY = RANDOM << 1
KEYS = -_FIRST_KEY

Key = tuple[int, bytes]


class Effect(NamedTuple):
    """Two sets of bits, one bit for each key or other shared thing.

    A read observes, and a write both observes and alters. To alter without observing is to make a change
    that commutes with others like it, as moving the clock does.
    """

    observes: int = EVERYTHING
    alters: int = 0

    def conflicts_with(self, other: Effect) -> bool:
        return bool(self.observes & other.alters or self.alters & other.observes)

    def joined(self, other: Effect) -> Effect:
        return Effect(self.observes | other.observes, self.alters | other.alters)

    @property
    def changes_data(self) -> bool:
        return bool(self.alters & (KEY_NAMES | CHANNELS))


NOTHING = Effect()
ANYTHING = Effect(EVERYTHING, EVERYTHING)
PASSING_TIME = Effect(EVERYTHING, CLOCK)
LISTENING = Effect(EVERYTHING | CHANNELS | CLOCK)


class KeyBits(dict[Key, int]):
    """Gives each key its bit. If `merged`, they all get the same one."""

    def __init__(self, merged: bool) -> None:
        self.merged = merged

    def __missing__(self, key: Key) -> int:
        return _FIRST_KEY if self.merged else self.setdefault(key, _FIRST_KEY << len(self))

    def effect(self, reads: list[Key], writes: list[Key], observes: int, alters: int) -> Effect:
        for key in writes:
            alters |= self[key]
        for key in reads:
            observes |= self[key]
        return Effect(observes | alters & KEYS | EVERYTHING, alters)
