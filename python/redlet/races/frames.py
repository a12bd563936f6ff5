"""What Python's stack says of a task: where it is, and whose code it is in."""

from __future__ import annotations

import linecache
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from itertools import islice
from types import CodeType, FrameType
from typing import NamedTuple

CLIENTS = frozenset({"redlet", "redis", "valkey"})
# sched sleeps until the clock says so, as the user's own code would.
_LIBRARIES = sys.stdlib_module_names - {"sched"} | CLIENTS | {"async_timeout"}
_INSTALLED = re.compile(r"[/\\](?:site|dist)-packages[/\\](\w+)")


class Place(NamedTuple):
    code: CodeType
    line: int

    def __str__(self) -> str:
        text = linecache.getline(self.code.co_filename, self.line).strip()
        return f"{os.path.basename(self.code.co_filename)}:{self.line}" + (f": {text}" if text else "")


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


@cache
def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


@cache
def package_of(file: str) -> str | None:
    """The installed package that a file is a part of, if any."""
    return match[1] if (match := _INSTALLED.search(file)) else None


def is_users(frame: FrameType) -> bool:
    return not is_library(frame.f_globals.get("__name__"))


def is_clients(frame: FrameType) -> bool:
    return module_of(frame).partition(".")[0] in CLIENTS


def is_lock_acquire(frame: FrameType) -> bool:
    """Whether it is that of redis-py's `Lock.acquire`."""
    return frame.f_code.co_name == "acquire" and is_clients(frame) and module_of(frame).endswith(".lock")


def is_in_cluster_pipeline(frame: FrameType) -> bool:
    """Whether redis-py is writing a pipeline's commands to one node."""
    return any(
        each.f_code.co_name == "write" and is_clients(each) and module_of(each).endswith(".cluster")
        for each in islice(callers(frame), 4)
    )


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def users_place(frame: FrameType | None = None) -> Place | None:
    """The innermost line of a stack, by default this one, that is neither Python's nor a client library's."""
    frame = frame or sys._getframe(1)
    while frame:
        if not is_library(frame.f_globals.get("__name__")):
            return Place(frame.f_code, frame.f_lineno or frame.f_code.co_firstlineno)
        frame = frame.f_back
    return None
