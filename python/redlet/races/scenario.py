"""What the user gave `explore`, and what all its runs share."""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from redlet import _host_time
from redlet.client import Client
from redlet.client.topologies import client_of
from redlet.races import faults as _faults
from redlet.races.clients import ClientMaker, run_apart
from redlet.races.engine import Entrance, GatedEngine
from redlet.races.event_loop import EventLoop
from redlet.races.lessons import Lessons, Trait
from redlet.races.threads import spare_threads
from redlet.topology import OPTIONS, Cluster, build

Function = Callable[..., Any]

_ENGINE_OPTIONS = ("version", "cluster_rules", "seed", "config", "modules")


class Part:
    """A task, the setup or the check."""

    def __init__(self, function: Function, client_options: Mapping[str, Any], is_check: bool = False) -> None:
        self.wants_results = is_check and _required_parameters(function) == 2
        if not self.wants_results:
            _check_callable(function)
        self.function = function
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.clients = ClientMaker(self.is_async, client_options)

    def call(self, engine: GatedEngine, *more: object) -> Any:
        result = self.function(self.clients.client_on(engine), *more)
        if inspect.iscoroutine(result) and not self.is_async:
            result.close()
            raise NotAwaited(
                f"a plain function returned the coroutine {result.__qualname__}(), and so got a client that "
                "is not async: give explore an `async def` function, or a functools.partial of one"
            )
        return result

    def complete(self, engine: GatedEngine, *more: object) -> Any:
        """Calls it and waits."""
        result = self.call(engine, *more)
        return run_apart(result) if self.is_async else result


class NotAwaited(TypeError):
    """The user's mistake, and not a race."""


class Bounds(NamedTuple):
    max_steps: int
    max_pause: float
    faults: Iterable[str] | None
    max_faults: int


class Scenario:
    def __init__(
        self,
        tasks: Sequence[Function],
        setup: Function | None,
        check: Function | None,
        bounds: Bounds,
        options: Mapping[str, Any],
    ) -> None:
        if not tasks:
            raise ValueError("explore needs at least one task")
        for name in options.keys() & {"engine", "connection_pool"}:
            raise TypeError(f"explore takes no {name}: each order runs on a new engine, which setup fills")
        self.faults = _faults.checked(bounds.faults, options.get("replicas"))
        self.group_options = {name: options[name] for name in OPTIONS if options.get(name) is not None}
        self.engine_options = {name: options[name] for name in options.keys() & _ENGINE_OPTIONS}
        if self.engine_options.get("seed") is None:
            self.engine_options["seed"] = 0
        client_options = {name: options[name] for name in options.keys() - {*_ENGINE_OPTIONS, *OPTIONS}}
        # Wrong options are reported here, and not as the failure of a task.
        engine = build(**self.group_options, **self.engine_options)
        if isinstance(engine, Cluster):
            client_of(engine, **client_options).close()
        else:
            Client(engine=engine._engine_at(""), **client_options)
        self.tasks = [Part(task, client_options) for task in tasks]
        self.setup = None if setup is None else Part(setup, client_options)
        self.check = None if check is None else Part(check, client_options, is_check=True)
        self.names, self.bounds = _names(tasks), bounds
        #: For each task, the index of the first that is the same function.
        self.kinds = [list(tasks).index(task) for task in tasks]
        #: Microseconds since the epoch. Every run begins at the same whole second.
        self.start = _start(int(engine.clock.now())) * 1_000_000
        # A fault can strike a task before its first command, and `expire` moves the clock.
        traits = [Trait.STARTS_MATTER] * bool(self.faults) + [Trait.TIMED] * ("expire" in self.faults)
        self.lessons = Lessons().with_traits(*traits)
        #: How many runs have reached their end.
        self.runs = 0
        self.tokens: dict[frozenset[int], frozenset[bytes]] = {}
        self.entrance, self.spares = Entrance(), spare_threads()

    @functools.cached_property
    def loop(self) -> EventLoop:
        return EventLoop()

    def close(self) -> None:
        self.entrance.close()
        self.spares.close()
        if "loop" in vars(self) and not self.loop.is_running():
            self.loop.close()


def _start(now: int) -> int:
    """Not late in a minute, or a test of limits by the minute would pass or fail by when it is run."""
    is_late = now % 60 >= 50 and _host_time.pretended_microseconds() is None
    return now + 60 - now % 60 if is_late else now


def _required_parameters(function: Any) -> int | None:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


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
