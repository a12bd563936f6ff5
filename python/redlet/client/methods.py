"""Puts the native methods on the clients and pipelines, with the help and signatures of redis-py's."""

import inspect
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from redlet import _native
from redlet.client import private

_SHORTCUTS = [signature.partition("(")[0] for signature in _native.signatures()]
_LITERALS = (str, int, float, bool, type(None))


def install(cls: type, own_methods: Iterable[str]) -> None:
    """Gives a class the named native methods and the shortcuts."""
    docs = {name: _describe(name, getattr(cls, name, None)) for name in (*own_methods, *_SHORTCUTS)}
    _native.install(cls, {name: doc for name, doc in docs.items() if doc is not None})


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
    for flag, stars in (inspect.CO_VARARGS, "*"), (inspect.CO_VARKEYWORDS, "**"):
        if code.co_flags & flag:
            parameters.append(stars + next(names))
    return f"{name}({', '.join(parameters)})\n--\n\n{function.__doc__ or ''}"
