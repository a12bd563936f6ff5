"""Decides whether the fast path would hide anything: a mock, a subclass's method, a listener, unknown code.

Each verdict comes with the assumptions that it rests on. They are noted before looking, so that no change is
missed, and the fast path asks again once they no longer hold.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from types import FunctionType, MethodDescriptorType, SimpleNamespace
from typing import Any, NamedTuple

import redis.asyncio.client
import redis.client
from redis.exceptions import ResponseError, WatchError

from redlet._native import Assumptions, StockMethod, native_methods
from redlet.client import private
from redlet.client.compared import is_compared, is_from

_CLIENTS = (redis.client.Redis, redis.asyncio.client.Redis)
_PIPELINES = (redis.client.Pipeline, redis.asyncio.client.Pipeline)
_CLIENT_METHODS, _PIPELINE_METHODS = native_methods()
_CALLED_BY_SHORTCUTS = private.HELPERS | {"execute_command", "evalsha"}
# redlet's classes have these themselves, so they would hide a mock of redis-py's.
_REPLACED = frozenset({"execute_command", "execute", "__call__"})
# These are read from the instance's own attributes, which would hide a property.
_OF_A_SCRIPT = frozenset({"sha", "registered_client"})

# The attribute in which the native module looks for a connection's link.
LINK = "_redlet_link"
# The attribute in which a connection may name a dict, a key and the value for which its link was made.
CONDITION = "_redlet_condition"


class Verdict(NamedTuple):
    """On all that lies between a client and its link."""

    assumptions: Assumptions
    is_intact: bool
    decodes: bool
    retries_errors: bool
    awaits_before_sending: bool
    is_fresh: Callable[[Any], bool] | None


def unwrapped(member: object) -> object:
    return member.__wrapped__ if type(member) is StockMethod else member


def members(cls: type, names: Collection[str], *, hidden_only: bool = False) -> Iterator[tuple[str, object]]:
    """What a class and its bases have under these names; or only those bases that come after redlet's."""
    is_wanted = not hidden_only
    for base in cls.__mro__:
        own = vars(base).copy()
        yield from ((name, unwrapped(own[name])) for name in own.keys() & names if is_wanted)
        is_wanted |= base.__module__.startswith("redlet.")


def native_names(cls: type) -> list[str]:
    return _PIPELINE_METHODS if issubclass(cls, _PIPELINES) else _CLIENT_METHODS


def relied_on(cls: type) -> tuple[list[tuple[str, object]], ...]:
    """The members that the fast path does the work of: always; in any shortcut; in the one of that name."""
    is_made_natively = issubclass(cls, _PIPELINES) and hasattr(cls, "_native_class")
    making = [next(members(cls, {"__init__"}, hidden_only=True))] if is_made_natively else []
    return (
        [
            *members(cls, private.BELOW_EXECUTE_COMMAND | _OF_A_SCRIPT),
            *members(cls, _REPLACED, hidden_only=True),
            *making,
        ],
        [*members(cls, _CALLED_BY_SHORTCUTS)],
        [*members(cls, native_names(cls), hidden_only=True)],
    )


def review_class(cls: type) -> SimpleNamespace:
    """For the class of a client, a pipeline or a script."""
    assumptions = Assumptions([cls])
    is_redlets = hasattr(cls, "_native_class")
    always, in_shortcuts, by_name = (
        {name for name, member in group if not is_compared(name, member)} for group in relied_on(cls)
    )
    return SimpleNamespace(
        assumptions=assumptions,
        is_intact=not always,
        is_async=issubclass(cls, redis.asyncio.client.Redis),
        is_pipeline=issubclass(cls, _PIPELINES),
        is_stock=not is_redlets and issubclass(cls, _CLIENTS) and not in_shortcuts,
        methods=[not in_shortcuts and name not in by_name for name in native_names(cls)],
    )


def hides_a_method(instance: object) -> bool:
    """Whether a mock or a spy has been set on the instance. `_connect` is `patch`'s."""
    callables = [name for name, value in getattr(instance, "__dict__", {}).copy().items() if callable(value)]
    hidden = members(type(instance), set(callables) - {"_connect"})
    return any(type(member) in (FunctionType, MethodDescriptorType, classmethod) for _, member in hidden)


def _while_unchanged(judge: Callable[[type], bool]) -> Callable[[type], bool]:
    """Asks again about a class only when it or one of its bases has changed."""
    verdicts: dict[type, tuple[Assumptions, bool]] = {}

    def verdict(cls: type) -> bool:
        known = verdicts.get(cls)
        if known is None or not known[0].hold():
            if len(verdicts) > 1000:
                verdicts.clear()
            known = verdicts[cls] = Assumptions([cls]), judge(cls)
        return known[1]

    return verdict


@_while_unchanged
def _is_intact(cls: type) -> bool:
    is_known = any(base.__module__.startswith(("redis.", "redlet.")) for base in cls.__mro__)
    return is_known and all(is_compared(*member) for member in members(cls, private.BELOW_A_CLIENT))


@_while_unchanged
def _has_foreign_member(cls: type) -> bool:
    return any(_is_foreign(unwrapped(each)) for each in vars(cls).copy().values() if callable(each))


def _is_fresh(connection: Any) -> bool:
    """If no health check is due, puts it off, as reading a reply does."""
    now = private.health_check_time(connection)
    is_fresh: bool = now <= connection.next_health_check
    if is_fresh:
        connection.next_health_check = now + connection.health_check_interval
    return is_fresh


def _verdict(assumptions: Assumptions, is_intact: bool, pool: Any, connection: Any) -> Verdict:
    is_reply = (ResponseError, WatchError)
    retries_errors = any(
        issubclass(kind, is_reply) or any(issubclass(reply, kind) for reply in is_reply)
        for kind in private.retried_errors(connection)
    )
    return Verdict(
        assumptions,
        is_intact and private.is_ordinary(pool, connection),
        bool(connection.encoder.decode_responses),
        retries_errors,
        private.awaits_before_sending(connection),
        _is_fresh if connection.health_check_interval else None,
    )


def classes_of(pool: Any, connection: Any) -> list[type]:
    parts, others = private.parts_of(pool, connection)
    return [type(each) for each in (*(part for part, _ in parts), *others)]


def review_connection(pool: Any, connection: Any) -> Verdict:
    parts, classes = private.parts_of(pool, connection)[0], classes_of(pool, connection)
    attributes = [(vars(part), {*names, CONDITION}) for part, names in parts if hasattr(part, "__dict__")]
    switches, has_metrics = private.metrics()
    source, key, value = vars(connection).get(CONDITION) or ({None: None}, None, None)
    entries = [*switches, private.release_listeners(pool)[0], *([(source, {key})] if key else [])]
    assumptions = Assumptions(classes, entries, attributes, has_pool=True)
    is_intact = (
        source[key] is value
        and not has_metrics
        and getattr(private.socket_of(connection), "link", None) is vars(connection).get(LINK)
        and all(map(_is_intact, classes))
        and not any(hides_a_method(part) for part, _ in parts)
    )
    return _verdict(assumptions, is_intact, pool, connection)


def review_model(client_class: type, pool: Any, connection: Any) -> Verdict:
    """For clients with no pool, which also skip making and closing all of these."""
    classes = classes_of(pool, connection)
    switches, has_metrics = private.metrics()
    assumptions = Assumptions([client_class, *classes], switches)
    bases = {client_class, *(base for cls in classes for base in cls.__mro__)}
    is_intact = (
        not has_metrics
        and all(map(_is_intact, classes))
        and all(is_compared(*member) for member in members(type(connection), private.HANDSHAKE))
        and not any(map(_has_foreign_member, bases))
    )
    return _verdict(assumptions, is_intact, pool, connection)


def _is_foreign(member: object) -> bool:
    if type(member) is FunctionType:
        return (
            not any(is_from(package, member) for package in ("redis", "redlet"))
            and member.__module__ != "typing"
        )
    return type(member).__module__ not in ("builtins", "abc", "typing")


_noted_shapes: dict[int, tuple[Any, str]] = {}


def note_shape(callback: Any, shape: str) -> None:
    """For a callback of redis-py's that belongs to no client, and whose code has been compared."""
    if len(_noted_shapes) > 1000:
        _noted_shapes.clear()
    _noted_shapes[id(callback)] = callback, shape


def shape_of(callback: Any) -> tuple[str, bool] | None:
    """The name of a callback's native shape or "", and whether that may be remembered; None for a user's."""
    if noted := _noted_shapes.get(id(callback)):
        return noted[1], True
    if known := private.callback_shapes().get(id(callback)):
        shape = known[1]
        is_known = shape and (isinstance(callback, type) or is_compared(shape, callback))
        return shape if is_known else "", True
    # The clients of modules make callbacks of their own.
    is_own = callback in (int, str) or is_from("redis", getattr(callback, "__func__", callback))
    is_lasting = getattr(callback, "__closure__", None) is None and not hasattr(callback, "__self__")
    return ("", is_lasting) if is_own else None
