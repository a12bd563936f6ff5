"""redis-py's and asyncio's private names, and what differs between their releases."""

from __future__ import annotations

import asyncio
import copy
import math
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import redis
from redis import _parsers
from redis._parsers import helpers, hiredis
from redis._parsers.encoders import Encoder
from redis.backoff import NoBackoff
from redis.commands.core import BasicKeyCommands

# What a command passes through below `execute_command`: in a client or pipeline, and then in a pool, a
# connection and their parts.
BELOW_EXECUTE_COMMAND = frozenset(
    {
        *("_execute_command", "_send_command_parse_response", "parse_response", "initialize"),
        *("immediate_execute_command", "pipeline_execute_command", "load_scripts", "reset"),
        *("_execute_transaction", "_execute_pipeline", "raise_first_error", "__getattribute__"),
    }
)
BELOW_A_CLIENT = frozenset(
    {
        *("get_connection", "get_available_connection", "ensure_connection", "release", "owns_connection"),
        *("connect", "connect_check_health", "can_read", "can_read_destructive", "check_health", "re_auth"),
        *("send_command", "send_packed_command", "_send_packed_command", "pack_command", "pack_commands"),
        *("read_response", "_read_response", "_read_response_from_parser", "read_from_socket", "parse_error"),
        *("pack", "encode", "decode", "call_with_retry", "dispatch", "dispatch_async", "listen"),
        *("should_reconnect", "_checkpid", "__getattribute__"),
    }
)
HANDSHAKE = frozenset({"on_connect", "on_connect_check_health"})
# What some of redis-py's command methods call on their way to `execute_command`.
HELPERS = frozenset({"_evalsha", "_eval", "_fcall", "_zrange", "_geosearchgeneric"})

IDLE_CONNECTIONS, BUSY_CONNECTIONS = "_available_connections", "_in_use_connections"
POOL_LOCK = "_lock"

ASYNCIO = SimpleNamespace(
    running_loop=asyncio._get_running_loop,
    standard_loop=asyncio.BaseEventLoop,
    # By loop. Before 3.12 `current_task` is written in Python, and costs half as much as a command.
    task_of=asyncio.current_task if sys.version_info >= (3, 12) else vars(asyncio.tasks)["_current_tasks"],
    ready="_ready",
    timers="_scheduled",
    due_at="_when",
    run_marker="_thread_id",
    cancellation="_must_cancel",
)

_CALLBACK_TABLES = {
    name: table
    for name, table in vars(getattr(_parsers, "response_callbacks", helpers)).items()
    if name.startswith("_RedisCallbacks")
}
PARSER_MAKES_SETS = "SMEMBERS" not in _CALLBACK_TABLES["_RedisCallbacksRESP3"]

parse_error: Callable[[str], Exception] = _parsers.BaseParser.parse_error


def is_deprecated(method: object) -> bool:
    """Whether a method warns at every call, as `setex` does in some releases."""
    return "warn_deprecated" in getattr(getattr(method, "__code__", None), "co_names", ())


def set_puts_condition_first() -> bool:
    words: list[Any] = []
    recorder: Any = SimpleNamespace(execute_command=lambda *args, **options: words.extend(args))
    # It may be a mock, or a later release's. The native method is then not used.
    try:
        BasicKeyCommands.set(recorder, "key", "value", ex=1, nx=True)
    except Exception:
        return False
    return words[3:4] == ["NX"]


@cache
def callback_shapes() -> dict[int, tuple[Any, str]]:
    """By its id, each callback in redis-py's tables, and the name of its native shape if it has one."""
    tables = _CALLBACK_TABLES.values()
    by_name = {
        "bool_ok": "is_ok",
        "parse_set_result": "ok_or_none",
        "float_or_none": "float_or_none",
        "parse_stream_list": "stream_entries",
        "parse_zadd": "count",
        "parse_scan": "cursor",
        "sort_return_tuples": "unchanged",
        "parse_geosearch_generic": "unchanged",
        "parse_geosearch_generic_unified": "unchanged",
        "parse_lcs_idx_resp3_to_resp2_legacy": "unchanged",
        "parse_lcs_idx_unified": "unchanged",
        "zset_score_for_rank": "count",
        "zset_score_for_rank_resp3": "count",
        "zset_score_for_rank_resp3_to_resp2_legacy": "count",
        "zset_score_for_rank_unified": "count",
        "zset_score_pairs": "score_tuples",
        "zset_score_pairs_resp3_to_resp2_legacy": "score_tuples",
        "zset_score_pairs_resp3": "score_lists",
        "zset_score_pairs_unified": "score_lists",
    }
    by_command = {"HGETALL": "dict", "SMEMBERS": "set", "PING": "is_pong"}
    pops = [table["BLPOP"] for table in tables if "BLPOP" in table]
    shapes = [
        *((callback, "") for table in tables for callback in table.values()),
        *((getattr(helpers, name), shape) for name, shape in by_name.items() if hasattr(helpers, name)),
        *((table[name], shape) for name, shape in by_command.items() for table in tables if name in table),
        *((pop, "tuple") for pop in pops if "tuple" in pop.__code__.co_names),
        *((bool, "truth"), (float, "float")),
    ]
    return {id(callback): (callback, shape) for callback, shape in shapes}


def parts_of(pool: Any, connection: Any) -> tuple[list[tuple[Any, set[str]]], list[Any]]:
    """The objects on a command's way, with the attributes that matter; and more whose classes alone do."""
    settings = {"_sock", "_parser", "encoder", "retry", "_retry", "_command_packer", "_should_reconnect"}
    parts = [
        (pool, {"_retired", "_event_dispatcher"}),
        (connection, {*settings, "_re_auth_token", "health_check_interval"}),
        (connection._parser, set()),
        (connection.retry, {"_supported_errors"}),
        (getattr(pool, "_event_dispatcher", None), set()),
        (getattr(connection, "_writer", None), set()),
    ]
    others = [connection.encoder, getattr(connection, "_command_packer", None), *release_listeners(pool)[1]]
    return [part for part in parts if part[0] is not None], [other for other in others if other is not None]


def release_listeners(pool: Any) -> tuple[tuple[dict[Any, Any], set[Any]], list[Any]]:
    """The table of a pool's listeners, with the events that each command causes; and their listeners."""
    table = getattr(getattr(pool, "_event_dispatcher", None), "_event_listeners_mapping", {})
    events = {event for event in table if "Released" in event.__name__}
    return (table, events), [listener for event in events for listener in table[event]]


@cache
def _may_have_metrics() -> bool:
    return bool(
        find_spec("redis.observability") and ("opentelemetry" in sys.modules or find_spec("opentelemetry"))
    )


def metrics() -> tuple[list[tuple[dict[str, Any], set[str]]], bool]:
    """Where redis-py's own metrics are switched on, and whether they are."""
    if not _may_have_metrics():
        return [], False
    providers = import_module("redis.observability.providers")
    switch = providers.get_observability_instance()
    places = [(vars(providers), {"_observability_instance"}), (vars(switch), {"_provider_manager"})]
    return places, switch.get_provider_manager() is not None


def is_ordinary(pool: Any, connection: Any) -> bool:
    """Whether a connection has redis-py's usual text and replies, and nothing pending."""
    pending = ("_should_reconnect", "_re_auth_token", "_resp2_fallback")
    return (
        type(connection.encoder) is Encoder
        and connection.encoder.encoding.lower() in ("utf-8", "utf8")
        and not hasattr(connection.credential_provider, "on_next")
        and not any(getattr(connection, name, None) for name in pending)
        and not getattr(pool, "_retired", False)
    )


def retried_errors(connection: Any) -> tuple[type[Exception], ...]:
    return tuple(getattr(connection.retry, "_supported_errors", (Exception,)))


def without_delay(retry: Any, subclass_of: Callable[[type], type]) -> Any:
    """A copy of a retry policy, of a class made from its own, that does not sleep."""
    if not hasattr(retry, "_backoff"):
        return retry
    retry = copy.copy(retry)
    retry._backoff, retry.__class__ = NoBackoff(), subclass_of(type(retry))
    return retry


def handshake(connection: Any) -> Iterator[list[str]]:
    """What a connection without credentials tells the server first."""
    if int(connection.protocol) == 3:
        yield ["HELLO", "3"]
    if connection.client_name:
        yield ["CLIENT", "SETNAME", connection.client_name]
    if hasattr(connection, "driver_info"):
        driver = connection.driver_info
        name, version = (driver.formatted_name, driver.lib_version) if driver else (None, None)
    else:
        name, version = connection.lib_name, connection.lib_version
    for attribute, value in ("LIB-NAME", name), ("LIB-VER", version):
        if value:
            yield ["CLIENT", "SETINFO", attribute, value]
    if connection.db:
        yield ["SELECT", str(connection.db)]


def is_async(connection: Any) -> bool:
    return not hasattr(connection, "_sock")


def socket_of(connection: Any) -> Any:
    """Its socket or its stream writer; None if it is not connected."""
    return getattr(connection, "_sock", None) or getattr(connection, "_writer", None)


def set_streams(connection: Any, reader: Any, writer: Any) -> None:
    connection._reader, connection._writer = reader, writer


def detach(connection: Any) -> Any:
    """Takes away its socket, or its reader and writer, and returns that."""
    if not is_async(connection):
        taken, connection._sock = connection._sock, None
        return taken
    taken = connection._reader, connection._writer
    set_streams(connection, None, None)
    return taken


def set_connect(connection: Any, connect: Callable[[], Any] | None) -> None:
    """Hides the way in which any class of connection makes its socket: TCP, TLS, Unix or its own."""
    if connect is None:
        vars(connection).pop("_connect", None)
    else:
        vars(connection)["_connect"] = connect


def connect_as_its_class_does(connection: Any) -> Any:
    return type(connection)._connect(connection)


def makes_own_socket(connect: Any) -> bool:
    """Whether a subclass's `connect` does without `_connect`, by which it could be led elsewhere."""
    names = set(getattr(getattr(connect, "__code__", None), "co_names", ()))
    return bool(names & {"_sock", "_writer"}) and not names & {"_connect", "super", "connect_check_health"}


def is_subscriber(connection: Any) -> bool:
    """A PubSub has itself called after each reconnection, until it gives the connection back."""
    callbacks = (reference() for reference in getattr(connection, "_connect_callbacks", ()))
    return any(hasattr(type(getattr(callback, "__self__", None)), "subscribed") for callback in callbacks)


def is_awaited(connection: Any) -> bool:
    """Whether a task is waiting to read from it."""
    return bool(getattr(connection._reader, "_waiter", None) or getattr(connection._reader, "_woken", None))


def interrupt(connection: Any) -> None:
    """Ends its socket from any thread, so that whoever waits to read sees the server close."""
    end = socket_of(connection)
    with suppress(OSError):
        if hasattr(end, "link"):
            end.link.close()
        else:
            (end.get_extra_info("socket") if is_async(connection) else end).shutdown(socket.SHUT_RDWR)


def allow_one_more_try(connection: Any) -> None:
    """For the read that is under way alone, whose policy is then no longer the connection's."""
    under_way, connection.retry = connection.retry, copy.copy(connection.retry)
    if getattr(under_way, "_retries", -1) >= 0:
        under_way._retries += 1
    if hasattr(redis.client.PubSub, "_disconnect_raise_connect"):
        # Before 6.0 a subscriber reconnects only after these errors, and they are looked up late.
        connection.retry_on_error = [*connection.retry_on_error, *under_way._supported_errors]


def proxied(proxy: Any) -> Any:
    """The connection behind one that caches on the client's side."""
    return proxy._conn


def use_protocols_parser(connection: Any) -> None:
    pairs = (
        (_parsers._RESP2Parser, _parsers._RESP3Parser),
        (_parsers._AsyncRESP2Parser, _parsers._AsyncRESP3Parser),
    )
    for resp2, resp3 in pairs:
        if int(connection.protocol) == 3 and isinstance(connection._parser, resp2):
            connection.set_parser(resp3)


def attach(connection: Any, socket: Any) -> None:
    """Makes a connection use a socket, or a stream, that has had its handshake."""
    if is_async(connection):
        set_streams(connection, socket, socket)
    else:
        connection._sock = socket
    use_protocols_parser(connection)
    connection._parser.on_connect(connection)


def empty(pool: Any) -> list[Any]:
    """Makes a pool forget its connections, and returns those that were idle."""
    idle = list(getattr(pool, IDLE_CONNECTIONS))
    pool.reset()
    return idle


def health_check_time(connection: Any) -> float:
    """The time by which its health checks fall due. Before 6.0 that was the wall clock."""
    if is_async(connection):
        return asyncio.get_running_loop().time()
    clock = vars(redis.connection)["time"]
    return clock() if callable(clock) else clock.monotonic()  # type: ignore[no-any-return]


def put_off_health_check(connection: Any) -> None:
    """No PING may come between a command and the reply that is waiting for it."""
    if connection.health_check_interval:
        connection.next_health_check = math.inf


def subclass_parser(connection: Any, subclass_of: Callable[[type], type]) -> None:
    """The parser keeps its push handlers this way, and its new class reads a real socket as the old did."""
    if (subclass := subclass_of(type(connection._parser))) is not type(connection._parser):
        connection._parser.__class__ = subclass


def source_of(parser: Any) -> Any:
    return getattr(parser, "_sock", None) or getattr(parser, "_stream", None)


def polls_descriptor(parser_class: type) -> bool:
    return issubclass(parser_class, hiredis._HiredisParser) and hasattr(hiredis, "_socket_can_read")


def awaits_before_sending(connection: Any) -> bool:
    """Before 8.0 an asyncio pool checks a hiredis connection by reading from it, which lets the loop run."""
    parser = connection._parser
    return isinstance(parser, hiredis._AsyncHiredisParser) and not hasattr(parser, "can_read")


def can_read_without_polling(parser: Any, timeout: float | None) -> bool:
    return bool(parser._reader.has_data() or parser.read_from_socket(timeout, raise_on_timeout=False))


class PulledReader(asyncio.StreamReader):
    """asyncio's own reader, which belongs to no event loop and calls `fill` where it would wait."""

    def __init__(self) -> None:
        no_loop: Any = SimpleNamespace(get_debug=bool)
        super().__init__(loop=no_loop)

    async def fill(self, caller: str) -> None:
        raise NotImplementedError

    def _wait_for_data(self, func_name: str) -> Awaitable[None]:
        return self.fill(func_name)

    def has_data(self) -> bool:
        return bool(vars(self)["_buffer"])
