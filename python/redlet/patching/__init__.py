"""`patch`, which sends the connections of unchanged application code to an engine."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, cast, overload

from redlet._block import around
from redlet.engine import Engine
from redlet.patching import _stack
from redlet.patching._routes import Routes
from redlet.patching._stack import inherit_from_parent as inherit_from_parent
from redlet.topology import Target, Topology

_Target = TypeVar("_Target", bound=Target | Mapping[str, Target | None])
_Topology = TypeVar("_Topology", bound=Topology)
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Patch(Generic[_Target]):
    """A context manager and a decorator, with `start` and `stop` as in unittest.mock."""

    def __init__(self, target: _Target | None) -> None:
        if target is not None:
            # A wrong target is reported where it was written, not when a decorated function is called.
            Routes(target)
        self._target = target
        self._started: list[Routes] = []

    def start(self) -> _Target:
        """Begins the patch, and returns its engine or mapping."""
        target = cast(_Target, Engine()) if self._target is None else self._target
        routes = Routes(target)
        _stack.begin(routes)
        self._started.append(routes)
        return target

    def stop(self) -> None:
        """Ends the patch, if it has begun."""
        if self._started:
            _stack.end(self._started.pop())

    def __enter__(self) -> _Target:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __call__(self, function: _Function) -> _Function:
        if inspect.isclass(function):
            from redlet.patching import _classes

            return cast(_Function, _classes.decorate(function, _classes.AroundEachTest(self._target, Patch)))
        return around(function, lambda: Patch(self._target))


@overload
def patch(target: Engine | None = None) -> Patch[Engine]: ...
@overload
def patch(target: _Topology) -> Patch[_Topology]: ...
@overload
def patch(target: Mapping[str, Target | None]) -> Patch[Mapping[str, Target | None]]: ...
@overload
def patch(target: _Function) -> _Function: ...


def patch(target: Any = None) -> Any:
    """Sends every redis-py and valkey-py connection, in every thread, to an engine: by default a new one.

    A `ReplicaSet` or a `Cluster` can take the place of any engine.
    `target` may also map addresses ("host:port", a URL or a socket's path) to engines, or to None where
    nothing listens. "*" is any other address, and without it those are refused. Child interpreters follow the
    patch. Patches nest, and the innermost decides.
    """
    return Patch(None)(target) if inspect.isfunction(target) or inspect.isclass(target) else Patch(target)
