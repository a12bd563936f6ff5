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

from redlet.asyncio import AsyncClient
from redlet.client import Client
from redlet.engine import Engine
from redlet.races.effects import KeyBits
from redlet.races.event_loop import EventLoop

Function = Callable[[Any], Any]

_ENGINE_OPTIONS = ("version", "cluster_rules", "seed", "config")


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
        for function in (*tasks, *(hook for hook in (setup, check) if hook is not None)):
            _check_callable(function)
        for name in options.keys() & {"engine", "connection_pool"}:
            raise TypeError(f"explore takes no {name}: each order runs on a new engine, which setup fills")
        self.tasks, self.setup, self.check, self.max_steps = tasks, setup, check, max_steps
        self.names = _names(tasks)
        self.is_async = {id(function): _is_async(function) for function in (*tasks, setup, check)}
        self.engine_options = {name: options[name] for name in options.keys() & _ENGINE_OPTIONS}
        if self.engine_options.get("seed") is None:
            self.engine_options["seed"] = 0
        self._client_options = {name: options[name] for name in options.keys() - _ENGINE_OPTIONS}
        engine = Engine(**self.engine_options)
        # Wrong options are reported here, and not as the failure of a task.
        Client(engine=engine, **self._client_options)
        #: Microseconds since the epoch. Every run begins at the same whole second.
        self.start = int(engine.clock.now()) * 1_000_000
        self.key_bits = KeyBits(merged=False)
        #: The sites at which tasks are known to poll.
        self.polls: frozenset[int] = frozenset()

    @functools.cached_property
    def loop(self) -> EventLoop:
        return EventLoop()

    def client_for(self, function: Function, engine: Engine) -> Any:
        kind = AsyncClient if self.is_async[id(function)] else Client
        return kind(engine=engine, **self._client_options)

    def call(self, function: Function, engine: Engine) -> Any:
        """Calls setup or check. The caller may be inside an event loop, so a coroutine gets a thread."""
        result = function(self.client_for(function, engine))
        if not self.is_async[id(function)]:
            return refuse_awaitable(result)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, result).result()

    def close(self) -> None:
        if "loop" in vars(self) and not self.loop.is_running():
            self.loop.close()


class NotAwaited(TypeError):
    pass


def refuse_awaitable(result: object) -> object:
    if inspect.iscoroutine(result):
        result.close()
        raise NotAwaited(
            f"a plain function returned the coroutine {result.__qualname__}(), and so got a client that is "
            "not async: give explore an `async def` function, or a functools.partial of one"
        )
    return result


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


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
