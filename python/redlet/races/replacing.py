"""Puts stand-ins in the place of Python's own functions for as long as any search lasts."""

from __future__ import annotations

import ctypes
import gc
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple


class StandIn(NamedTuple):
    owner: ModuleType | type
    name: str
    #: Makes it from the real one.
    make: Callable[[Any], Any]


_mutex = threading.Lock()
_searches = 0
_replaced: list[tuple[Any, str, Any, Any]] = []
#: By a module's name: how many globals it had when it was looked through, and those that were copies.
_copies: dict[str, tuple[int, list[str]]] = {}


def _put(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, ModuleType):
        vars(owner)[name] = value
        return
    try:
        setattr(owner, name, value)
    except TypeError:
        # A class that is written in C, as datetime is, takes attributes only through its real dictionary.
        gc.get_referents(vars(owner))[0][name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def _replace(owner: Any, name: str, stand_in: Any) -> None:
    _replaced.append((owner, name, vars(owner)[name], stand_in))
    _put(owner, name, stand_in)


def _replace_copies(stand_ins: Mapping[int, Any]) -> None:
    """`from time import sleep` has made copies, under any name."""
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
                for owner, name, make in stand_ins:
                    if name in vars(owner):
                        made = make(vars(owner)[name])
                        # A module's functions are written in C, and do not become methods of a class.
                        _replace(owner, name, staticmethod(made) if isinstance(owner, ModuleType) else made)
                _replace_copies({id(real): stand_in for _, _, real, stand_in in _replaced})
        yield
    finally:
        with _mutex:
            _searches -= 1
            while not _searches and _replaced:
                owner, name, real, stand_in = _replaced.pop()
                if vars(owner).get(name) is stand_in:
                    _put(owner, name, real)
