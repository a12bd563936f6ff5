"""What a control returns if it acts only for the length of a `with` block."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Generic, TypeVar, cast

_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def around(function: _Function, block: Callable[[], AbstractContextManager[Any]]) -> _Function:
    """Decorates a function, coroutine function or generator, so that each call runs inside a new block."""
    if not callable(function) or inspect.isclass(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"redlet cannot decorate {function!r}: use `with`, or a fixture")

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block():
            return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Any:
        with block():
            return (yield from function(*args, **kwargs))

    wrapper: Callable[..., Any] = plain
    if inspect.iscoroutinefunction(function):
        wrapper = coroutine
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    return cast(_Function, functools.wraps(function)(wrapper))


class Block(Generic[_Value]):
    """A context manager and a decorator. Left unused it warns, since its test would pass for no reason."""

    def __init__(self, name: str, steps: Callable[[], Iterator[_Value]]) -> None:
        self._name = name
        self._new = contextmanager(steps)
        self._entered: list[AbstractContextManager[_Value]] = []
        self._used = False

    def __enter__(self) -> _Value:
        self._used = True
        manager = self._new()
        value = manager.__enter__()
        self._entered.append(manager)
        return value

    def __exit__(self, *exception: Any) -> None:
        self._entered.pop().__exit__(*exception)

    def __call__(self, function: _Function) -> _Function:
        self._used = True
        return around(function, self._new)

    def __del__(self) -> None:
        if not self._used:
            call = f"engine.{self._name}(...)"
            warnings.warn(f"{call} did nothing: write `with {call}:`", RuntimeWarning, stacklevel=2)
