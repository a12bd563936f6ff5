"""redis-py's private names, and what differs between its releases 5 to 8.

The native module also reads a few attributes of clients, pools and connections; see src/python/pool.rs.
"""

import copy
import math
from collections.abc import Callable, Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

import redis.asyncio.connection
import redis.connection
from redis._parsers import (
    BaseParser,
    _AsyncRESP2Parser,
    _AsyncRESP3Parser,
    _RESP2Parser,
    _RESP3Parser,
    helpers,
    hiredis,
)
from redis._parsers.encoders import Encoder
from redis.backoff import NoBackoff
from redis.commands.core import BasicKeyCommands

from redlet import _native

# The methods of clients, pipelines, pools and connections that a command would pass through.
BELOW_EXECUTE_COMMAND = frozenset(
    {
        *("_execute_command", "_send_command_parse_response", "parse_response"),
        *("immediate_execute_command", "pipeline_execute_command", "load_scripts"),
        *("_execute_transaction", "_execute_pipeline", "get_connection", "release"),
        *("connect", "send_command", "send_packed_command", "read_response", "pack_command", "pack_commands"),
    }
)
BELOW_SHORTCUTS = frozenset({"execute_command", "evalsha", "_evalsha", "_eval", "_fcall", "_zrange"})

parse_error: Callable[[str], Exception] = BaseParser.parse_error


def is_deprecated(method: object) -> bool:
    """Whether a method warns at every call, as `setex` does in some releases."""
    return "warn_deprecated" in getattr(getattr(method, "__code__", None), "co_names", ())


def _condition_comes_first() -> bool:
    recorder: Any = SimpleNamespace(execute_command=lambda *args: args)
    words: Any = BasicKeyCommands.set(recorder, "key", "value", ex=1, nx=True)
    return bool(words[3] == "NX")


SET_PUTS_CONDITION_FIRST = _condition_comes_first()


def _learn_callbacks() -> None:
    home = getattr(redis._parsers, "response_callbacks", helpers)
    tables = {name: table for name, table in vars(home).items() if name.startswith("_RedisCallbacks")}
    shapes: dict[Any, str] = {callback: "" for table in tables.values() for callback in table.values()}
    by_name = {
        "bool_ok": "is_ok",
        "parse_set_result": "ok_or_none",
        "float_or_none": "float_or_none",
        "parse_stream_list": "stream_entries",
        "parse_zadd": "count",
        "zset_score_for_rank": "count",
        "zset_score_for_rank_resp3": "count",
        "zset_score_for_rank_resp3_to_resp2_legacy": "count",
        "zset_score_for_rank_unified": "count",
        "zset_score_pairs": "score_tuples",
        "zset_score_pairs_resp3_to_resp2_legacy": "score_tuples",
        "zset_score_pairs_resp3": "score_lists",
        "zset_score_pairs_unified": "score_lists",
    }
    shapes.update(
        {getattr(helpers, name): shape for name, shape in by_name.items() if hasattr(helpers, name)}
    )
    shapes.update({bool: "truth", float: "float"})
    for command, shape in ("HGETALL", "dict"), ("SMEMBERS", "set"), ("PING", "is_pong"):
        shapes.update({table[command]: shape for table in tables.values() if command in table})
    _native.learn_callbacks(list(shapes.items()), "SMEMBERS" not in tables["_RedisCallbacksRESP3"])


_learn_callbacks()


def shortcut_decoding(connection: Any) -> bool | None:
    """Whether a connection decodes replies, or None if its text or its parsing is not the usual."""
    encoder, parser = connection.encoder, type(connection._parser)
    usual = (
        type(encoder) is Encoder
        and encoder.encoding.lower() in ("utf-8", "utf8")
        and parser.__module__.startswith(("redis.", "redlet."))
        and not hasattr(connection.credential_provider, "on_next")
    )
    return bool(encoder.decode_responses) if usual else None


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


def empty(pool: Any) -> list[Any]:
    """Makes a pool forget its connections, and returns those that were idle."""
    idle = list(pool._available_connections)
    pool.reset()
    return idle


def room_in(pool: Any) -> int | None:
    """How many more connections an asyncio pool hands out before it raises, or None if it would not."""
    if type(pool).get_connection is not redis.asyncio.ConnectionPool.get_connection:
        return None
    return int(pool.max_connections) - len(pool._in_use_connections)


def adopt(pool: Any, link: Any, connection: Any = None) -> None:
    """Makes a link that has had its handshake into one of the pool's connections, by default a new one."""
    connection = connection or pool.make_connection()
    link.belong_to(connection)
    if isinstance(connection, redis.asyncio.connection.AbstractConnection):
        connection._reader = connection._writer = link
    else:
        connection._sock = link
    for resp2, resp3 in (_RESP2Parser, _RESP3Parser), (_AsyncRESP2Parser, _AsyncRESP3Parser):
        if int(connection.protocol) == 3 and isinstance(connection._parser, resp2):
            connection.set_parser(resp3)
    connection._parser.on_connect(connection)
    if link.lent:
        pool._in_use_connections.add(connection)
    else:
        pool._available_connections.append(connection)


def claim(link: Any) -> Any:
    """The connection of a link that the native module has taken. From now, Python must release it."""
    link.lent = False
    connection = link.connection()
    if connection is not None and connection.health_check_interval:
        # No PING may come between a command and the reply that is waiting for it.
        connection.next_health_check = math.inf
    return connection


def pinned(kind: type, client: Any, connection: Any) -> Any:
    """A twin of a client, of the stock class `kind`, that sends on one connection and owns nothing."""
    twin: Any = object.__new__(kind)
    vars(twin).update(vars(client), connection=connection, auto_close_connection_pool=False)
    return twin


@cache
def parser_for_links(parser_class: type, with_note: Callable[[Exception, str | None], Exception]) -> type:
    """A subclass of a parser that adds the engine's notes to errors, and waits as a link needs."""

    class Parser(parser_class):  # type: ignore[misc]
        def parse_error(self, response: str) -> Exception:
            link = getattr(self, "_sock", None) or getattr(self, "_stream", None)
            note = link.take_note(response) if isinstance(link, _native.Link) else None
            return with_note(super().parse_error(response), note)

        if issubclass(parser_class, hiredis._HiredisParser) and hasattr(hiredis, "_socket_can_read"):
            # This one polls the descriptor, during which nothing would expire.
            def can_read(self, timeout: float | None = 0) -> bool:
                if not isinstance(self._sock, _native.Link):
                    return bool(super().can_read(timeout))
                return bool(self._reader.has_data() or self.read_from_socket(timeout, raise_on_timeout=False))

    Parser.__name__ = Parser.__qualname__ = parser_class.__name__
    if not parser_class.__module__.startswith("redis."):
        Parser.__module__ = parser_class.__module__
    return Parser


def without_delay(retry: Any, final: Any) -> Any:
    """A copy of a retry policy that does not sleep, and does not try again after a `final` error."""
    if not hasattr(retry, "_backoff"):
        return retry
    retry = copy.copy(retry)
    retry._backoff = NoBackoff()
    if type(retry).__module__ != __name__:
        retry.__class__ = _giving_up(retry.__class__, final)
    return retry


@cache
def _giving_up(retry_class: Any, final: Any) -> type:
    class Retry(retry_class):  # type: ignore[misc]
        __slots__ = ()

        def call_with_retry(self, do: Any, fail: Any, *args: Any, **kwargs: Any) -> Any:
            def fail_or_give_up(error: Exception, *details: Any) -> Any:
                if isinstance(error, final) or isinstance(error.__context__, final):
                    raise error
                return fail(error, *details)

            return super().call_with_retry(do, fail_or_give_up, *args, **kwargs)

    return Retry


def release(pool: Any, connection: Any) -> None:
    """What both kinds of pool do to release a healthy connection, without awaiting."""
    if connection in pool._in_use_connections:
        pool._in_use_connections.discard(connection)
        pool._available_connections.append(connection)
