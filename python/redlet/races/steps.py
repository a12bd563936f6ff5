"""The record of a run: its steps, and how it failed."""

from __future__ import annotations

import functools
import linecache
import os
import sys
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import NamedTuple

from redlet.races.effects import NOTHING, Effect

#: In place of a task's number, for time that passes because every task is waiting.
TIME = -1

_LIBRARIES = sys.stdlib_module_names | {"redlet", "redis", "valkey", "async_timeout"}


class Place(NamedTuple):
    code: CodeType
    line: int

    def __str__(self) -> str:
        text = linecache.getline(self.code.co_filename, self.line).strip()
        return f"{os.path.basename(self.code.co_filename)}:{self.line}" + (f": {text}" if text else "")


@functools.cache
def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def is_users(frame: FrameType) -> bool:
    return not _is_library(frame.f_globals.get("__name__"))


def users_place(frame: FrameType | None = None) -> Place | None:
    """The innermost line of a stack, by default this one, that is neither Python's nor a client library's."""
    frame = frame or sys._getframe(1)
    while frame:
        if is_users(frame):
            return Place(frame.f_code, frame.f_lineno or frame.f_code.co_firstlineno)
        frame = frame.f_back
    return None


@dataclass(slots=True)
class Event:
    """One step, as it happened. A step with no commands is not shown."""

    task: int
    #: The tasks that could have taken a step in its place.
    choices: list[int]
    #: The index of the step that it had to wait for.
    after: int | None = None
    effect: Effect = NOTHING
    #: The words of each Redis command, or a text for what is not one.
    commands: list[list[bytes] | str] = field(default_factory=list)
    #: RESP, or a text.
    reply: bytes | str = ""
    place: Place | None = None
    #: The seconds that passed, if the step is TIME's.
    waited: float = 0.0
    #: Whether its task only went on to its end, after releasing a Python lock. Nothing need come first.
    only_ends: bool = False

    @property
    def names(self) -> list[bytes]:
        """What must be the same each time. Arguments need not be: they hold tokens and times."""
        return [command[0].upper() for command in self.commands if isinstance(command, list)]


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
