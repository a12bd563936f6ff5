"""Tells which threads, processes or servers came into being while a patch was in force."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar
from weakref import WeakSet

_T = TypeVar("_T")


class Newcomers(Generic[_T]):
    def __init__(self, existing: Callable[[], Iterable[_T]]) -> None:
        self._existing = existing
        self._earlier: set[_T] | None = None
        self._found: WeakSet[_T] = WeakSet()

    def begin(self) -> None:
        self._earlier = set(self._existing())

    def end(self) -> None:
        self._found.update(self._new())
        self._earlier = None

    def all(self) -> list[_T]:
        return [*(self._found if self._found else ()), *self._new()]

    def __contains__(self, item: _T) -> bool:
        earlier = self._earlier
        return item in self._found or (earlier is not None and item not in earlier)

    def _new(self) -> list[_T]:
        earlier = self._earlier
        return [] if earlier is None else [item for item in list(self._existing()) if item not in earlier]
