"""What the user gave `explore`, and what all its runs share."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from redlet.client import Client
from redlet.engine import Engine
from redlet.races.clients import ClientMaker
from redlet.races.effects import KeyBits
from redlet.races.event_loop import EventLoop
from redlet.races.links import GatedEngine

Function = Callable[[Any], Any]

_ENGINE_OPTIONS = ("version", "cluster_rules", "seed", "config", "modules")


class Part:
    """A task, the setup or the check."""

    def __init__(self, function: Function, client_options: Mapping[str, Any]) -> None:
        _check_callable(function)
        self._function = function
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.clients = ClientMaker(self.is_async, client_options)

    def call(self, engine: GatedEngine) -> Any:
        result = self._function(self.clients.client_on(engine))
        if inspect.iscoroutine(result) and not self.is_async:
            result.close()
            raise NotAwaited(
                f"a plain function returned the coroutine {result.__qualname__}(), and so got a client that "
                "is not async: give explore an `async def` function, or a functools.partial of one"
            )
        return result

    def complete(self, engine: GatedEngine) -> Any:
        """Calls it and waits. The caller may be inside an event loop, so a coroutine gets a thread."""
        if not self.is_async:
            return self.call(engine)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, self.call(engine)).result()


class NotAwaited(TypeError):
    """The user's mistake, and not a race."""


class Scenario:
    def __init__(
        self,
        tasks: Sequence[Function],
        setup: Function | None,
        check: Function | None,
        max_steps: int,
        options: Mapping[str, Any],
    ) -> None:
        if not tasks:
            raise ValueError("explore needs at least one task")
        for name in options.keys() & {"engine", "connection_pool"}:
            raise TypeError(f"explore takes no {name}: each order runs on a new engine, which setup fills")
        self.engine_options = {name: options[name] for name in options.keys() & _ENGINE_OPTIONS}
        if self.engine_options.get("seed") is None:
            self.engine_options["seed"] = 0
        client_options = {name: options[name] for name in options.keys() - _ENGINE_OPTIONS}
        engine = Engine(**self.engine_options)
        # Wrong options are reported here, and not as the failure of a task.
        Client(engine=engine, **client_options)
        self.tasks = [Part(task, client_options) for task in tasks]
        self.setup, self.check = (
            None if hook is None else Part(hook, client_options) for hook in (setup, check)
        )
        self.names, self.max_steps = _names(tasks), max_steps
        #: Microseconds since the epoch. Every run begins at the same whole second.
        self.start = int(engine.clock.now()) * 1_000_000
        self.key_bits = KeyBits(merged=False)
        #: The sites at which tasks are known to poll.
        self.polls: frozenset[int] = frozenset()
        #: Whether tasks are known to wait for each other through Python, which the engine knows nothing of.
        self.shares_locks = False

    @functools.cached_property
    def loop(self) -> EventLoop:
        return EventLoop()

    def close(self) -> None:
        if "loop" in vars(self) and not self.loop.is_running():
            self.loop.close()


def _check_callable(function: Any) -> None:
    wanted = "explore takes functions of one argument, a client"
    if (
        not callable(function)
        or inspect.isgeneratorfunction(function)
        or inspect.isasyncgenfunction(function)
    ):
        raise TypeError(f"{wanted}, not {function!r}")
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except ValueError:
        return
    try:
        signature.bind(None)
    except TypeError:
        raise TypeError(f"{wanted}, not {_name(function)}{signature}") from None


def _name(function: Any) -> str:
    name: str = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return "task" if name == "<lambda>" else name


def _names(tasks: Sequence[Function]) -> list[str]:
    """Tasks of the same name are told apart by their place among the arguments."""
    names = [_name(task) for task in tasks]
    uses = Counter(names)
    return [f"{name} {at}" if uses[name] > 1 or name == "task" else name for at, name in enumerate(names, 1)]
