"""What Python's stack says of a task: where it is, and whether it is as it was before."""

from __future__ import annotations

import dis
import linecache
import os
import re
import sys
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import islice
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple
from uuid import UUID

_CLIENTS = frozenset({"redlet", "redis", "valkey"})
_LIBRARIES = sys.stdlib_module_names | _CLIENTS | {"async_timeout"}
# A long word with a digit in it is taken for a token or a time, which differs each time and decides nothing.
_LONG_WORD, _DIGIT = re.compile(rb"[\w.-]{10,}"), re.compile(rb"\d")
_TIMES = 1e9
_DEPTH, _MOST_ITEMS = 3, 100


class Place(NamedTuple):
    code: CodeType
    line: int

    def __str__(self) -> str:
        text = linecache.getline(self.code.co_filename, self.line).strip()
        return f"{os.path.basename(self.code.co_filename)}:{self.line}" + (f": {text}" if text else "")


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


@cache
def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def is_users(frame: FrameType) -> bool:
    return not _is_library(frame.f_globals.get("__name__"))


def is_clients(frame: FrameType) -> bool:
    return module_of(frame).partition(".")[0] in _CLIENTS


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
        if not _is_library(frame.f_globals.get("__name__")):
            return Place(frame.f_code, frame.f_lineno or frame.f_code.co_firstlineno)
        frame = frame.f_back
    return None


def without_tokens(word: bytes) -> bytes:
    if len(word) < 10:
        return word
    return _LONG_WORD.sub(lambda long: b"*" if _DIGIT.search(long[0]) else long[0], word)


class State(NamedTuple):
    """The variables of the user's functions on this thread's stack."""

    values: Hashable
    #: Whether there is more that cannot be seen, such as how far a `for` has got.
    has_more: bool


def state() -> State:
    values, unseen = list[Hashable](), list[object]()
    for frame in callers(sys._getframe(1)):
        if not is_users(frame):
            if frame.f_code.co_name == "call_with_retry" and (failures := frame.f_locals.get("failures")):
                # redis-py's own loop, which gives up.
                values.append(failures)
            continue
        names, loops = _read_by(frame.f_code)
        variables = frame.f_locals
        found = [variables[name] if name in variables else frame.f_globals.get(name) for name in names]
        values.append((frame.f_code, frame.f_lineno, *(_value(each, _DEPTH, unseen) for each in found)))
        unseen += [loop for loop in loops if frame.f_lasti in loop]
    return State(tuple(values), bool(unseen))


@cache
def _read_by(code: CodeType) -> tuple[list[str], list[range]]:
    """The variables that a function reads, and the offsets of its `for` loops."""
    names, loops = set(code.co_cellvars), []
    for instruction in dis.get_instructions(code):
        if instruction.opname == "FOR_ITER":
            loops.append(range(instruction.offset, instruction.argval))
        elif re.search("LOAD_(FAST|DEREF|GLOBAL|NAME)", instruction.opname):
            named = instruction.argval
            names.update(named if isinstance(named, tuple) else [named])
    return sorted(names), loops


def value_of(thing: object) -> object:
    """What it holds, without tokens and times."""
    return _value(thing, _DEPTH + 1, [])


def _value(value: Any, depth: int, unseen: list[object]) -> Any:
    if isinstance(value, str | bytes):
        return without_tokens(value.encode(errors="replace") if isinstance(value, str) else value)
    if value is None or isinstance(value, int | float):
        return None if value and value > _TIMES else value
    kind = type(value)
    if isinstance(value, MethodType):
        return value.__func__, _value(value.__self__, depth, unseen)
    if callable(value) and not isinstance(value, FunctionType) and _is_library(kind.__module__):
        return kind
    if isinstance(value, ModuleType | type | UUID) or kind.__module__.partition(".")[0] in _CLIENTS:
        return kind
    parts: Any = None
    if isinstance(value, FunctionType):
        parts = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)]
    elif isinstance(value, dict):
        parts = [part for pair in value.items() for part in pair] if len(value) <= _MOST_ITEMS else value
    elif isinstance(value, list | tuple | set | frozenset):
        parts = value
    elif hasattr(value, "__dict__") and not hasattr(value, "__next__"):
        parts = vars(value).values()
    if parts is None or (parts and not depth) or len(parts) > 2 * _MOST_ITEMS or isinstance(parts, dict):
        unseen.append(value)
        return kind, None if parts is None else len(parts)
    return kind, *(_value(part, depth - 1, unseen) for part in parts)
