"""Calls whose keys, values, sizes and options are drawn from a seed, so that none can be tuned alone."""

from __future__ import annotations

import os
import random
import string
from collections.abc import Callable
from dataclasses import dataclass

from bench.rows import Row

SEED = int(os.environ.get("BENCH_SEED", "1"))
CALLS_IN_A_ROW = 30


class Draw(random.Random):
    def size(self, most: int) -> int:
        """As likely to have one digit as three."""
        return round(most ** self.random())

    def text(self, longest: int = 300) -> str:
        return "".join(self.choices(string.ascii_letters, k=self.size(longest)))

    def value(self) -> str:
        return repr(self.choice([self.text(), self.text().encode(), self.size(10**9), self.random()]))

    def options(self, *choices: str) -> str:
        return self.choice(["", *(f", {choice}" for choice in choices)])


@dataclass(frozen=True)
class Place:
    """A key, or a collection with its members."""

    key: str
    members: list[str]


@dataclass(frozen=True)
class Family:
    fill: str
    """Makes a place, given its `key` and `members`."""
    calls: Callable[[Draw, str, str], list[str]]
    """Given a key and a member as source. The lines of each leave the place as large as it was."""


FAMILIES = {
    "strings": Family(
        "set(key, members[0])",
        lambda d, key, _: [
            f"get({key})",
            f"set({key}, {d.value()}{d.options('ex=900', 'px=900000', 'nx=True', 'xx=True')})",
            f"exists({key})",
            f"expire({key}, {900 + d.size(10**6)})",
        ],
    ),
    "hashes": Family(
        "hset(key, mapping=dict.fromkeys(members, 'value'))",
        lambda d, key, member: [
            f"hget({key}, {member})",
            f"hset({key}, {member}, {d.value()})",
            f"hdel({key}, {member})\nhset({key}, mapping={{{member}: {d.value()}}})",
            f"hexists({key}, {member})",
        ],
    ),
    "lists": Family(
        "rpush(key, *members)",
        lambda d, key, member: [
            f"{d.choice('lr')}push({key}, {member})\n{d.choice('lr')}pop({key})",
            f"lrange({key}, 0, {d.size(20)})",
            f"lindex({key}, {d.size(1000)})",
            f"lmove({key}, {key}, {d.choice(['LEFT', 'RIGHT'])!r}, 'RIGHT')",
        ],
    ),
    "sets": Family(
        "sadd(key, *members)",
        lambda d, key, member: [
            f"sismember({key}, {member})",
            f"sadd({key}, {member})",
            f"srem({key}, {member})\nsadd({key}, {member})",
        ],
    ),
    "sorted sets": Family(
        "zadd(key, {member: len(member) for member in members})",
        lambda d, key, member: [
            f"zadd({key}, {{{member}: {d.size(10**6) / 8}}}{d.options('nx=True', 'xx=True', 'ch=True')})",
            f"zscore({key}, {member})",
            f"zrange({key}, 0, {d.size(20)}{d.options('withscores=True')})",
            f"zrem({key}, {member})\nzadd({key}, {{{member}: {d.size(100)}}})",
        ],
    ),
    "streams": Family(
        "xadd(key, {'first': members[0]})",
        lambda d, key, member: [
            f"xadd({key}, {{{member}: {d.value()}}}, maxlen={d.size(1000)}{d.options('approximate=False')})",
            f"xlen({key})",
        ],
    ),
}


def calls(name: str, count: int) -> tuple[str, list[str]]:
    """The set-up for a family, and so many calls, each as it follows `r.`."""
    draw, family = Draw(f"{SEED} {name}"), FAMILIES[name]
    places = [
        Place(f"{draw.text(20)}:{name}:{number}", [draw.text(40) + str(n) for n in range(draw.size(3000))])
        for number in range(6)
    ]
    made: list[str] = []
    while len(made) < count:
        place = draw.choice(places)
        made += draw.choice(family.calls(draw, repr(place.key), repr(draw.choice(place.members)))).split("\n")
    return f"for key, members in {[(p.key, p.members) for p in places]}: await r.{family.fill}", made


def row(name: str, set_up: str, made: list[str]) -> Row:
    """Its last call is one whose result is the same on every peer."""
    lines = [f"await r.{call}" for call in made]
    return Row(name, "\n".join([*lines, "await r.exists('absent')"]), set_up, len(lines) + 1)


def rows() -> list[Row]:
    return [row(f"drawn calls on {name}", *calls(name, CALLS_IN_A_ROW)) for name in FAMILIES]


def mixture() -> tuple[str, list[str]]:
    set_ups, made = zip(*(calls(name, CALLS_IN_A_ROW // 2) for name in FAMILIES), strict=True)
    return "\n".join(set_ups), [call for each in made for call in each]
