"""The Python half of the fast path, for redlet's clients and for stock ones under `patch`.

The native half gives either a command's result or a `Detour`, which says what is left to do here.
"""

from __future__ import annotations

import _thread
import atexit
import functools
import gc
import sys
import threading
import time
from asyncio import sleep
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import redis.asyncio.client
import redis.client
from redis import exceptions

from redlet._fork_locks import making_pool
from redlet._host import HOST
from redlet._native import ClientBase, Detour, FastPath, Link
from redlet.client import private, review, waiting

Method = Callable[..., Any]
Options = dict[str, Any] | None


def with_note(error: Exception, note: str | None) -> Exception:
    if note and sys.version_info >= (3, 11):
        error.add_note(note)
    return error


def _error_for(text: str, note: str | None) -> Exception | None:
    """The exception for an error reply, or None for one that costs the connection."""
    error = private.parse_error(text)
    return with_note(error, note) if isinstance(error, exceptions.ResponseError) else None


def _review_class(cls: type) -> SimpleNamespace:
    verdict = review.review_class(cls)
    verdict.send = getattr(cls, "_send", None) if not verdict.is_stock else _STOCK_SENDS[verdict.is_async]
    return verdict


FAST_PATH = FastPath(
    SimpleNamespace(
        host=HOST,
        review_class=_review_class,
        review_connection=review.review_connection,
        hides_a_method=review.hides_a_method,
        shape_of=review.shape_of,
        error_for=_error_for,
        watch_error=exceptions.WatchError,
        no_script_error=exceptions.NoScriptError,
        score_options=[{"withscores": wanted, "score_cast_func": float} for wanted in (False, True)],
        dump_options={redis.client.NEVER_DECODE: []},
        sort_options={"groups": None},
        set_puts_condition_first=private.set_puts_condition_first(),
        parser_makes_sets=private.PARSER_MAKES_SETS,
        idle_connections=private.IDLE_CONNECTIONS,
        busy_connections=private.BUSY_CONNECTIONS,
        pool_lock=private.POOL_LOCK,
        thread_locks=[_thread.LockType, _thread.RLock],
        asyncio=private.ASYNCIO,
    )
)
_run, _execute, _is_intact = FAST_PATH.run, FAST_PATH.execute, FAST_PATH.is_intact


@atexit.register
def _leave_native_code() -> None:
    """Python ends a daemon thread wherever it is, which inside native code aborts the process."""
    FAST_PATH.close()
    if threading.active_count() > 1:
        # An allocation there can start a collection, and so run finalizers. Python keeps its last one.
        gc.set_threshold(0)
        time.sleep(2 * sys.getswitchinterval())


class _Twin(redis.client.Redis):
    def __del__(self) -> None:
        """It owns nothing."""


class _AsyncTwin(redis.asyncio.client.Redis):
    def __del__(self, *_: Any) -> None:
        """It owns nothing."""


def _claim(sender: Any, link: Link) -> tuple[Any, Any]:
    """The pool and the connection of a link that the fast path has taken. The caller must release it."""
    pool = sender.connection_pool
    with making_pool:
        return pool, FAST_PATH.claim(link)


def _hand_over(client: Any, link: Link, method: Method, twin_class: Any) -> tuple[Any, Any, Method]:
    """The pool, the link's connection, and redis-py's own `execute_command` bound to send on that."""
    pool, connection = _claim(client, link)
    private.put_off_health_check(connection)
    twin = object.__new__(twin_class)
    vars(twin).update(vars(client), connection=connection)
    return (
        pool,
        connection,
        twin.execute_command if isinstance(client, ClientBase) else functools.partial(method, twin),
    )


def finish(detour: Detour, method: Method, sender: Any, args: tuple[Any, ...], options: Options) -> Any:
    if detour.link is None:
        return method(sender, *args, **options or {})
    pool, connection, send_again = _hand_over(sender, detour.link, method, _Twin)
    try:
        return send_again(*args, **options or {})
    finally:
        pool.release(connection)


async def _finish_async(
    detour: Detour, method: Method, sender: Any, args: tuple[Any, ...], options: Options
) -> Any:
    if detour.link is None:
        return await method(sender, *args, **options or {})
    if detour.lingers:
        return await _linger(
            detour, detour.link, sender, keeps_link=isinstance(sender, redis.asyncio.client.Pipeline)
        )
    pool, connection, send_again = _hand_over(sender, detour.link, method, _AsyncTwin)
    try:
        return await send_again(*args, **options or {})
    finally:
        await pool.release(connection)


async def _linger(detour: Detour, link: Link, sender: Any, *, keeps_link: bool) -> Any:
    try:
        for _ in range(waiting.turns_for_reply(detour.was_slow)):
            await sleep(0)
    except BaseException:
        # redis-py drops a connection whose reply it has not read.
        pool, connection = (None, sender.connection) if keeps_link else _claim(sender, link)
        await connection.disconnect(nowait=True)
        if pool is not None:
            await pool.release(connection)
        raise
    if not keeps_link:
        FAST_PATH.put_back(link)
    if detour.error is not None:
        raise detour.error
    return detour.result


def is_wrapper(method: object) -> bool:
    return getattr(method, "__globals__", None) is globals()


def for_commands(method: Method) -> Method:
    """Wraps a client's `execute_command`, or a pipeline's `immediate_execute_command`."""

    def command(self: Any, *args: Any, **options: Any) -> Any:
        result = _run(self, args, options)
        return finish(result, method, self, args, options) if type(result) is Detour else result

    return functools.wraps(method)(command)


def for_async_commands(method: Method) -> Method:
    async def command(self: Any, *args: Any, **options: Any) -> Any:
        result = _run(self, args, options)
        return await _finish_async(result, method, self, args, options) if type(result) is Detour else result

    return functools.wraps(method)(command)


def for_native_methods(method: Method) -> Method:
    """The same for the native methods of an async class, which have the arguments packed already."""

    async def command(self: Any, args: tuple[Any, ...], options: Options) -> Any:
        result = _run(self, args, options)
        return await _finish_async(result, method, self, args, options) if type(result) is Detour else result

    return command


def _finish_stock(client: Any, detour: Detour, args: tuple[Any, ...], options: Options) -> Any:
    return finish(detour, redis.client.Redis.execute_command, client, args, options)


def _stock_command(client: Any, *args: Any, **options: Any) -> Any:
    return redis.asyncio.client.Redis.execute_command(client, *args, **options)  # type: ignore[no-untyped-call]


# What the shortcuts of stock clients go on with, as those of redlet's do with `_send`.
_STOCK_SENDS = [_finish_stock, for_native_methods(_stock_command)]


def for_pipelines(method: Method) -> Method:
    """Wraps `execute`, which is not native: instrumentation that wraps such a method is not given `self`."""

    def execute(self: Any, raise_on_error: bool = True) -> Any:
        result = _execute(self)
        return method(self, raise_on_error) if type(result) is Detour else result

    return functools.wraps(method)(execute)


def for_async_pipelines(method: Method) -> Method:
    async def execute(self: Any, raise_on_error: bool = True) -> Any:
        result = _execute(self)
        if type(result) is not Detour:
            return result
        if result.link is None:
            return await method(self, raise_on_error)
        return await _linger(result, result.link, self, keeps_link=False)

    return functools.wraps(method)(execute)


def load_and_run(script: Any, client: Any, words: tuple[Any, ...]) -> Any:
    script.sha = client.script_load(script.script)
    return client.evalsha(script.sha, *words)


def for_scripts(method: Method) -> Method:
    """Wraps `__call__`, which looks for other classes of client for longer than most scripts run."""

    def call(self: Any, keys: Any = None, args: Any = None, client: Any = None) -> Any:
        sender = self.registered_client if client is None else client
        if type(sender) is not redis.client.Redis:
            return method(self, keys, args, client)
        words = len(keys or ()), *(keys or ()), *(args or ())
        try:
            return sender.evalsha(self.sha, *words)
        except exceptions.NoScriptError:
            return load_and_run(self, sender, words)

    return functools.wraps(method)(call)


def for_async_scripts(method: Method, client_class: Any = redis.asyncio.client.Redis) -> Method:
    async def call(self: Any, keys: Any = None, args: Any = None, client: Any = None) -> Any:
        sender = self.registered_client if client is None else client
        if type(sender) is not client_class or not _is_intact(self):
            return await method(self, keys, args, client)
        words = len(keys or ()), *(keys or ()), *(args or ())
        try:
            return await sender.evalsha(self.sha, *words)
        except exceptions.NoScriptError:
            self.sha = await sender.script_load(self.script)
            return await sender.evalsha(self.sha, *words)

    return functools.wraps(method)(call)
