"""Puts the native methods on the clients and pipelines: redlet's, and under `patch` redis-py's."""

import inspect
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from redis.commands.core import AsyncCoreCommands, CoreCommands

from redlet import _native
from redlet.client import private, review
from redlet.client.compared import is_compared
from redlet.client.fast_path import FAST_PATH

_SHORTCUTS = [signature.partition("(")[0] for signature in _native.signatures()]
_LITERALS = (str, int, float, bool, type(None))


def install(cls: type, own_methods: Iterable[str]) -> None:
    """Gives a class the named native methods and the shortcuts."""
    docs = {name: _describe(name, getattr(cls, name, None)) for name in (*own_methods, *_SHORTCUTS)}
    _native.install(cls, {name: doc for name, doc in docs.items() if doc is not None})


@cache
def install_in_stock_classes() -> None:
    """Once only: where a mock takes one away, redis-py's method is merely slower."""
    for base in {*CoreCommands.__mro__, *AsyncCoreCommands.__mro__}:
        for name in vars(base).keys() & _SHORTCUTS:
            function = review.unwrapped(vars(base)[name])
            if (
                inspect.isfunction(function)
                and not private.is_deprecated(function)
                and is_compared(name, function)
            ):
                setattr(base, name, _native.StockMethod.around(FAST_PATH, name, function))


@lru_cache(maxsize=256)
def _describe(name: str, inherited: Any) -> str | None:
    """A native method's docstring: that of the method it stands for, after a signature for `inspect`."""
    if inherited is None or private.is_deprecated(inherited):
        return None
    function = inspect.unwrap(inherited)
    if not inspect.isfunction(function):
        return ""
    code, defaults = function.__code__, function.__defaults__ or ()
    parameters = ["$self", *code.co_varnames[1 : code.co_argcount]]
    for place, default in enumerate(defaults, len(parameters) - len(defaults)):
        parameters[place] += f"={default!r}" if type(default) in _LITERALS else "=..."
    names = iter(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
    if code.co_flags & inspect.CO_VARARGS:
        parameters.append("*" + next(names))
        parameters += (f"{name}={default!r}" for name, default in (function.__kwdefaults__ or {}).items())
    if code.co_flags & inspect.CO_VARKEYWORDS:
        parameters.append("**" + next(names))
    return f"{name}({', '.join(parameters)})\n--\n\n{function.__doc__ or ''}"
