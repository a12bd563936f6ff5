"""Whether a task is as it was before: its variables and its commands, apart from tokens and times."""

from __future__ import annotations

import dis
import re
import sys
from collections.abc import Container, Hashable, Iterable, Mapping
from functools import cache
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple
from uuid import UUID

from redlet.races.frames import CLIENTS, callers, is_library, is_users
from redlet.races.locks import LOCK, RLOCK

# A long word with a digit in it is taken for a token or a time, which differs each time and decides nothing.
# So is a large number. One that comes back in another run is no token: see `Trait.LITERAL`.
_LONG_WORD, _DIGIT = re.compile(rb"[\w.-]{10,}"), re.compile(rb"\d")
_TIME = re.compile(rb"\d{10}|\d{4}-\d\d-\d\d|\d\.\d")
_LARGE = 1e9
_DEPTH, _MOST_ITEMS = 3, 100


def without_tokens(word: bytes) -> bytes:
    if len(word) < 10:
        return word
    return _LONG_WORD.sub(lambda long: b"*" if _DIGIT.search(long[0]) else long[0], word)


def tokens_in(words: Iterable[bytes], with_times: bool) -> tuple[bytes, ...]:
    longs = (long for word in words for long in _LONG_WORD.findall(word))
    return tuple(long for long in longs if _DIGIT.search(long) and (with_times or not _TIME.search(long)))


class State(NamedTuple):
    """The variables of the user's functions on this thread's stack."""

    values: Hashable
    #: Whether there is more that cannot be seen, such as how far a `for` has got.
    has_more: bool
    #: The words in which `values` leaves something out.
    masked: list[bytes]


def state(jitter: Container[float] = ()) -> State:
    """`jitter` has the random numbers that were drawn for sleeps, which count nothing."""
    values, reader = list[Hashable](), _Reader(jitter)
    for frame in callers(sys._getframe(1)):
        if not is_users(frame):
            if frame.f_code.co_name == "call_with_retry" and (failures := frame.f_locals.get("failures")):
                # redis-py's own loop, which gives up.
                values.append(failures)
            continue
        code, variables = _read_by(frame.f_code), frame.f_locals
        found = [*map(variables.get, code.locals), *map(frame.f_globals.get, code.globals)]
        values.append((frame.f_code, frame.f_lineno, *(reader.value(each, _DEPTH) for each in found)))
        reader.has_more |= any(frame.f_lasti in loop for loop in code.loops)
    return State(tuple(values), reader.has_more, reader.masked)


def value_of(thing: object) -> object:
    """What it holds, without tokens and times."""
    return _Reader().value(thing, _DEPTH + 1)


def masked_in(thing: object) -> list[bytes]:
    """The tokens and times that it holds."""
    reader = _Reader()
    reader.value(thing, _DEPTH + 1)
    return reader.masked


class _Code(NamedTuple):
    #: The variables that it reads.
    locals: list[str]
    globals: list[str]
    #: The offsets of its `for` loops.
    loops: list[range]


@cache
def _read_by(code: CodeType) -> _Code:
    own, shared, loops = set(code.co_cellvars), set(), []
    for instruction in dis.get_instructions(code):
        named = instruction.argval
        if instruction.opname == "FOR_ITER":
            loops.append(range(instruction.offset, named))
        elif re.search("LOAD_(FAST|DEREF)", instruction.opname):
            own.update(named if isinstance(named, tuple) else [named])
        elif re.search("LOAD_(GLOBAL|NAME)", instruction.opname):
            shared.add(named)
    return _Code(sorted(own), sorted(shared), loops)


class _Reader:
    def __init__(self, jitter: Container[float] = ()) -> None:
        self._jitter = jitter
        self.has_more = False
        self.masked: list[bytes] = []

    def value(self, value: Any, depth: int) -> Any:
        if isinstance(value, str | bytes):
            word = value.encode(errors="replace") if isinstance(value, str) else value
            if (plain := without_tokens(word)) != word:
                self.masked.append(word)
            return plain
        if isinstance(value, int | float) and value > _LARGE:
            return self.masked.append(b"%a" % float(min(value, 1e300)))
        if isinstance(value, UUID):
            return self.masked.append(str(value).encode())
        if isinstance(value, float) and value in self._jitter:
            self.has_more = True
            return None
        if value is None or isinstance(value, int | float):
            return value
        kind = type(value)
        if isinstance(value, MethodType):
            return value.__func__, self.value(value.__self__, depth)
        if isinstance(value, ModuleType | type):
            return kind, *(self.value(each, 0) for each in _numbers_of(value))
        if callable(value) and not isinstance(value, FunctionType) and is_library(kind.__module__):
            return kind
        if kind.__module__.partition(".")[0] in CLIENTS or kind in (LOCK, RLOCK):
            return kind
        parts = _parts_of(value)
        if parts is None or (parts and not depth) or len(parts) > 2 * _MOST_ITEMS or isinstance(parts, dict):
            self.has_more = True
            return kind, None if parts is None else len(parts)
        return kind, *(self.value(part, depth - 1) for part in parts)


def _numbers_of(space: ModuleType | type) -> list[float]:
    """What a module or a class could count in."""
    attributes: Mapping[str, Any] = vars(space)
    if is_library(attributes.get("__name__") if isinstance(space, ModuleType) else space.__module__):
        return []
    return [each for each in list(attributes.values()) if type(each) in (int, float)]


def _parts_of(value: Any) -> Any:
    """None if they cannot be seen."""
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)]
        names = [] if is_library(value.__module__) else _read_by(value.__code__).globals
        return cells + [value.__globals__[name] for name in names if name in value.__globals__]
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair] if len(value) <= _MOST_ITEMS else value
    if isinstance(value, list | tuple | set | frozenset):
        return value
    slots = _slots_of(type(value))
    if hasattr(value, "__next__") or not (slots or hasattr(value, "__dict__")):
        return None
    # What we keep in a thread or an executor is no part of it.
    parts = [
        each for name, each in getattr(value, "__dict__", {}).items() if not str(name).startswith("_redlet")
    ]
    return parts + [getattr(value, name, None) for name in slots]


def _slots_of(kind: type) -> list[str]:
    spaces = (vars(each) for each in kind.__mro__ if "__slots__" in vars(each))
    return [name for space in spaces for name, each in space.items() if type(each) is MemberDescriptorType]
