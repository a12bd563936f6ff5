"""Decides whether the fast path may route the commands of a `RedisCluster`, and which.

What lies below a node is reviewed as it is for any client.
"""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType
from typing import Any

import redis.asyncio.cluster
import redis.cluster

from redlet._native import Assumptions, Router
from redlet.client import private_cluster, review
from redlet.client.compared import is_compared, is_from

# The attribute in which the native module looks for a client's router.
_ROUTER = "_redlet_router"
_ONE_WORD = re.compile(r"[A-Z_]+(\.[A-Z_]+)?")
_ABSENT = object()


class KeyPlaces(dict[str, tuple[int, int | None, int] | None]):
    """By command: the places of its first and last key, and the step; or None to leave it to redis-py.

    With no last place, the argument before the first key counts them.
    """

    def __init__(self, client: Any) -> None:
        self._commands = client.commands_parser.commands
        self._special = {name.split()[0].upper() for table in _tables(client) for name in table}
        self._resolver = private_cluster.resolver_of(client)
        self._merges_late = private_cluster.merges_replies_late(client)

    def __missing__(self, name: str) -> tuple[int, int | None, int] | None:
        if (command := self._commands.get(name.lower())) is None or not _ONE_WORD.fullmatch(name):
            return None
        request, response = private_cluster.policies(self._resolver, name)
        is_keyed = request == response == "DEFAULT_KEYED" or (request == "MULTI_SHARD" and self._merges_late)
        if not is_keyed or name in self._special or name.startswith("FT."):
            self[name] = None
        elif name in ("EVAL", "EVALSHA"):
            self[name] = 3, None, 1
        elif {"movablekeys", "pubsub"} & {*command["flags"]} or command["first_key_pos"] <= 0:
            self[name] = None
        else:
            self[name] = command["first_key_pos"], command["last_key_pos"], command["step_count"]
        return self[name]


def _tables(client: Any) -> list[dict[str, Any]]:
    return [getattr(client, name) for name in private_cluster.TABLES if hasattr(client, name)]


def _named(module: Any, *names: str) -> list[type]:
    return [cls for name in names if isinstance(cls := vars(module).get(name), type)]


def classes_of(module: Any, client: Any) -> list[type]:
    """Those on a command's way, the client's first."""
    return [*map(type, [client, *private_cluster.parts_of(client)]), *_named(module, "ClusterNode")]


def relied_on(module: Any, classes: list[type]) -> Iterator[tuple[str, Any]]:
    """The functions of a client's module, and the methods of its classes, that the fast path replaces."""
    yield from ((name, vars(module)[name]) for name in private_cluster.FUNCTIONS & vars(module).keys())
    for cls in classes:
        yield from review.members(cls, private_cluster.ON_THE_WAY)


def relied_on_to_split(module: Any, classes: list[type]) -> Iterator[tuple[str, Any]]:
    """What it also replaces for a command that goes through a pipeline."""
    names = private_cluster.ON_THE_WAY_IN_A_PIPELINE
    for cls in classes:
        yield from review.members(cls, names)
    for cls in _named(module, *private_cluster.PIPELINE_CLASSES):
        yield from review.members(cls, names | private_cluster.ON_THE_WAY)


def _globals_used(members: list[tuple[str, Any]]) -> list[tuple[dict[str, Any], set[str]]]:
    """The globals of these functions, and the names that they may look up there."""
    found: dict[int, tuple[dict[str, Any], set[str]]] = {}
    for function in (inspect.unwrap(member) for _, member in members if type(member) is FunctionType):
        if is_from("redis", function):
            found.setdefault(id(function.__globals__), (function.__globals__, set()))[1].update(
                function.__code__.co_names
            )
    return list(found.values())


def _is_replaced(value: object) -> bool:
    """For a global of redis-py's module, which may be one of its own functions or of the standard library."""
    if type(value) is FunctionType:
        package = value.__globals__.get("__name__", "").partition(".")[0]
        return package != "redis" and (package not in sys.stdlib_module_names or package == "unittest")
    return callable(value) and not isinstance(value, type | BuiltinFunctionType)


def review_client(client: Any) -> Router:
    is_async = isinstance(client, redis.asyncio.cluster.RedisCluster)
    module: Any = redis.asyncio.cluster if is_async else redis.cluster
    if hasattr(client, "command_stack"):
        # A sync pipeline is a client too, and sends again what has been redirected.
        return Router(Assumptions([]), [], None, False, None, object, None)
    vars(client).setdefault(_ROUTER, None)
    objects, manager = [client, *private_cluster.parts_of(client)], getattr(client, "nodes_manager", None)
    classes = classes_of(module, client)
    members, to_split = list(relied_on(module, classes)), list(relied_on_to_split(module, classes))
    classes += _named(module, *private_cluster.PIPELINE_CLASSES)
    used = [*_globals_used(members + to_split), (vars(module), {"ClusterNode", *private_cluster.FUNCTIONS})]
    dicts = [*(vars(each) for each in objects if hasattr(each, "__dict__")), *_tables(client)]
    is_plain = all(isinstance(each, dict) for each in dicts)
    assumptions = Assumptions(
        classes,
        used,
        [(each, ()) for each in dicts if isinstance(each, dict)],
        has_pool=True,
    )
    pins = [
        (None if each is client else each, name, value)
        for each in objects
        for name in private_cluster.SETTINGS
        if (value := getattr(each, name, _ABSENT)) is not _ABSENT
    ]
    is_intact = (
        is_plain
        and all(cls.__module__.startswith("redis.") for cls in classes[1:])
        and all(hasattr(client, name) for name in ("commands_parser", "encoder"))
        and getattr(manager, "default_node", None) is not None
        and client.encoder.encoding.lower() in ("utf-8", "utf8")
        and not any(value for _, name, value in pins if name in private_cluster.COMPLICATIONS)
        and not any(_is_replaced(place.get(name)) for place, names in used for name in names)
        and not any(map(review.hides_a_method, objects))
        and all(is_compared(*member) for member in members)
    )
    # An asyncio client's pipeline is handed its connection by a hook, which a mock may have taken with it.
    can_hand_over = not is_async or is_from("redlet", getattr(module.ClusterNode, private_cluster.ACQUIRING))
    may_split = can_hand_over and all(is_compared(*member) for member in to_split)
    places, idle = (
        KeyPlaces(client) if is_intact else None,
        private_cluster.IDLE_CONNECTIONS if is_async else None,
    )
    router = Router(assumptions, pins, places, may_split, manager, module.ClusterNode, idle)
    vars(client)[_ROUTER] = router
    return router
