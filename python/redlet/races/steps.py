"""The words that the scheduler and the search have in common: moves, the steps that they make, and failures.

An actor is a task, or a thread, coroutine or timer that one has started. Its name is "2" for the second task
and "2_1" for the first that it starts. A move is an actor's name, for its next step; that name and a letter,
for the same step with a fault; or one of the moves that belong to no task.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Protocol

from redlet.races.effects import NOTHING, Effect
from redlet.races.frames import Place
from redlet.races.timeline import NO_ROOM, Room

#: The move that lets time pass.
TIME = "t"
#: With a number: holds up every task for so many milliseconds. It is never among a step's choices.
HOLD = "h"
#: Letters that follow an actor's name.
LOST_REPLY, CRASH = "l", "c"
#: Letters that a number follows: which deadline, or which shard and which half of its failover.
EXPIRE, FAILOVER = "e", "f"
#: In place of a task's index, for the steps of no task.
NO_TASK = -1
# An actor gives way after this many steps in a row, in case it is waiting for another in a loop that writes.
_LONGEST_TURN = 200


@lru_cache(maxsize=1024)
def actor_of(move: str) -> str:
    return move[0] if move[0].isalpha() else move.rstrip(LOST_REPLY + CRASH)


@lru_cache(maxsize=1024)
def is_plain(move: str) -> bool:
    """Whether it is an actor's step without a fault."""
    return move[0].isdigit() and move[-1].isdigit()


@lru_cache(maxsize=1024)
def is_fault(move: str) -> bool:
    return move[0] not in (TIME, HOLD) and not is_plain(move)


def is_hold(move: str) -> bool:
    return move[0] == HOLD


class Twin(NamedTuple):
    """Says of an actor that whatever it could do next, another could do in its place."""

    other: str
    #: The index of the first step that either has taken, if any.
    since: int | None


@dataclass(slots=True)
class Event:
    """One step, as it happened. A step with no commands is not shown."""

    move: str
    #: The moves that could have been made in its place.
    choices: list[str]
    actor: str
    task: int = NO_TASK
    #: The indexes of the steps that it had to wait for.
    after: Sequence[int] = ()
    effect: Effect = NOTHING
    #: The words of each Redis command, or a text for what is not one.
    commands: list[list[bytes] | str] = field(default_factory=list)
    #: RESP, or a text.
    reply: bytes | str = ""
    place: Place | None = None
    #: What a fault did, for the table.
    fault: str = ""
    #: The longest hold-up that could have come before it.
    room: Room = NO_ROOM
    #: The seconds that passed, if the step is TIME's or a hold-up.
    waited: float = 0.0
    #: Whether polls made tries in vain while they passed.
    has_tries: bool = False
    #: Whether its actor's next step will be the end of a sleep that this one begins.
    begins_sleep: bool = False
    #: If it takes a lock, the step that took it before. The two race, although this one had to wait.
    rival: int | None = None

    @property
    def names(self) -> list[bytes]:
        """What must be the same each time. Arguments need not be: they hold tokens and times."""
        return [command[0].upper() for command in self.commands if isinstance(command, list)]


class Chooser(Protocol):
    def choose(self, events: Sequence[Event], choices: list[str], twins: Mapping[str, Twin]) -> str:
        """Which of `choices` makes the step that follows `events`."""


def default_choice(last: str | None, count: int, choices: list[str]) -> str:
    """Stays with the last of `count` steps' actor while it can go on, which keeps an order easy to read."""
    if last in choices and last != TIME and count % _LONGEST_TURN:
        return last
    plain = [*filter(is_plain, choices)]
    for move in plain:
        if move > (last or ""):
            return move
    return (plain or choices)[0]


class Failure(NamedTuple):
    #: Equal for two runs that fail in the same way.
    kind: object
    reason: str
    error: BaseException | None = None

    @classmethod
    def raised(cls, who: str, error: BaseException) -> Failure:
        message = str(error).strip().partition("\n")[0]
        reason = f"{who} raised {type(error).__name__}" + (f": {message}" if message else "")
        return cls((who, type(error)), reason, error)
