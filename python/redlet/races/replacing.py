"""Puts stand-ins in the place of Python's own functions for as long as any search lasts."""

from __future__ import annotations

import ctypes
import gc
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from types import BuiltinFunctionType, ClassMethodDescriptorType, FunctionType, ModuleType
from typing import Any, NamedTuple

from redlet._native import Diversion


class StandIn(NamedTuple):
    owner: ModuleType | type
    name: str
    #: Makes it from the real one.
    make: Callable[[Any], Any]
    #: Whether the owner has no such attribute. Otherwise one that this Python lacks gets no stand-in.
    is_new: bool = False


_IMMUTABLE = 1 << 8
_forget_methods = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))

_mutex = threading.Lock()
_searches = 0
_replaced: list[tuple[Any, str, Any, Any]] = []
_diverted: list[Diversion] = []
#: By a module's name: how many globals it had when it was looked through, and those that were copies.
_copies: dict[str, tuple[int, list[str]]] = {}


@cache
def _diversion(owner: Any, name: str) -> Diversion | None:
    try:
        return Diversion(getattr(owner, name))
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _made(make: Callable[[Any], Any], real: Any) -> Any:
    return make(real)


def _install(owner: Any, name: str, make: Callable[[Any], Any]) -> None:
    """A function that is written in C is diverted, which also reaches every copy of it that has been kept."""
    real = vars(owner).get(name)
    is_native = type(real) is ClassMethodDescriptorType or (
        type(real) is BuiltinFunctionType and real.__self__ is owner and real.__name__ == name
    )
    if is_native and (diversion := _diversion(owner, name)):
        _diverted.append(diversion)
        diversion.start(make(diversion.original))
    else:
        # A module's functions do not become methods of a class that keeps them.
        _replace(
            owner, name, staticmethod(make(real)) if isinstance(owner, ModuleType) else _made(make, real)
        )


def _replace(owner: Any, name: str, stand_in: Any) -> None:
    _replaced.append((owner, name, vars(owner).get(name), stand_in))
    _set(owner, name, stand_in)


def _set(owner: Any, name: str, value: Any) -> None:
    if value is None:
        delattr(owner, name)
    elif isinstance(owner, type) and owner.__flags__ & _IMMUTABLE:
        # A class that is written in C has a plain dictionary behind its read-only view.
        gc.get_referents(vars(owner))[0][name] = value
        _forget_methods(owner)
    else:
        setattr(owner, name, value)


def _replace_copies(stand_ins: Mapping[int, Any]) -> None:
    """For the clocks that could not be diverted, such as freezegun's, which modules have imported by name."""
    for title, module in list(sys.modules.items()):
        if type(module) is not ModuleType or title.startswith(("freezegun", "redlet.")):
            continue
        variables = vars(module)
        size, names = _copies.get(title, (None, []))
        if size != len(variables) or title == "__main__":
            names = [name for name, value in list(variables.items()) if _is_of_time(value)]
            _copies[title] = len(variables), names
        for name in names:
            if stand_in := stand_ins.get(id(variables.get(name))):
                _replace(module, name, stand_in)


def _is_of_time(value: object) -> bool:
    kind = type(value)
    is_function = kind is BuiltinFunctionType or kind is FunctionType
    return is_function and value.__module__ in ("time", "freezegun.api")


@contextmanager
def replaced(stand_ins: Iterable[StandIn]) -> Iterator[None]:
    global _searches
    try:
        with _mutex:
            _searches += 1
            if _searches == 1:
                for owner, name, make, is_new in stand_ins:
                    if is_new or name in vars(owner):
                        _install(owner, name, make)
                if clocks := {id(real): stand_in for _, _, real, stand_in in _replaced if _is_of_time(real)}:
                    _replace_copies(clocks)
        yield
    finally:
        with _mutex:
            _searches -= 1
            while not _searches and _diverted:
                _diverted.pop().stop()
            while not _searches and _replaced:
                owner, name, real, stand_in = _replaced.pop()
                if vars(owner).get(name) is stand_in:
                    _set(owner, name, real)
