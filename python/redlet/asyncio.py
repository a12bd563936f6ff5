"""`AsyncClient` and its pipelines.

A native method here returns either its result or a coroutine that will give it: no reply is ever a coroutine.
"""

# redis-py leaves some methods untyped, and its async classes contradict the bases that they inherit.
# mypy: disable-error-code="no-untyped-call, override, misc"

from __future__ import annotations

import warnings
from asyncio import current_task
from types import CoroutineType
from typing import TYPE_CHECKING, Any

import redis.asyncio.client
import redis.commands.core
from redis.exceptions import NoScriptError

from redlet import _redis_py
from redlet._link import Link
from redlet._methods import install
from redlet._native import others_wait
from redlet._opening import OpeningClient, OpeningPipeline
from redlet._overrides import is_original
from redlet._round_trip import round_trip
from redlet._stream import Stream
from redlet.connection import AsyncConnection

Options = dict[str, Any] | None


async def _send(sender: _AsyncClient | _AsyncPipeline, args: tuple[Any, ...], options: Options) -> Any:
    """The coroutine that a shortcut returns."""
    result = sender._run_in_turn(args, options)
    return await result if type(result) is CoroutineType else result


async def _yield_and_run(
    sender: _AsyncClient | _AsyncPipeline, args: tuple[Any, ...], options: Options
) -> Any:
    # Yielding first, not last, lets a task that was just cancelled drop its blocked command before a push.
    await round_trip(sender)
    result = sender._run(args, options)
    return await result if type(result) is CoroutineType else result


class AsyncScript(redis.commands.core.AsyncScript):
    """A Lua script, as `AsyncClient.register_script` returns it."""

    async def __call__(self, keys: Any = None, args: Any = None, client: Any = None) -> Any:
        keys, args, client = keys or (), args or (), self.registered_client if client is None else client
        # redis-py first checks for cluster classes, which takes longer than most scripts.
        if type(client) is not AsyncClient or not is_original(redis.commands.core.AsyncScript.__call__):
            return await super().__call__(keys, args, client)
        keys = tuple(keys)
        words = len(keys), *keys, *args
        try:
            return await client.evalsha(self.sha, *words)
        except NoScriptError:
            self.sha = await client.script_load(self.script)
            return await client.evalsha(self.sha, *words)


class _AsyncPipeline(OpeningPipeline, redis.asyncio.client.Pipeline):
    _stock_class = redis.asyncio.client.Pipeline
    _run_in_turn: Any = _yield_and_run

    async def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] == "WATCH" and self.connection is None:
            self._take_over_guard(current_task())
        return await super().immediate_execute_command(*args, **options)

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        if others_wait():
            await round_trip(self)
        result: Any = self._execute(raise_on_error)
        results: list[Any] = await result if type(result) is CoroutineType else result
        return results

    async def reset(self) -> None:
        if unfinished := self._reset():
            await unfinished

    def _run(self, args: tuple[Any, ...], options: Options) -> Any:
        return self.immediate_execute_command(*args, **options or {})

    async def _execute(self, raise_on_error: bool) -> Any:
        if (self.is_transaction or self.explicit_transaction) and (
            guard := self._take_over_guard(current_task())
        ):
            try:
                await guard.execute()
            except BaseException:
                await self.reset()
                raise
        return await super().execute(raise_on_error)

    def _reset(self) -> Any:
        return super().reset()


class AsyncPipeline(_AsyncPipeline):
    """A batch of commands or a transaction, as `AsyncClient.pipeline` returns it."""


class _AsyncClient(OpeningClient, redis.asyncio.client.Redis):
    _stock_class = redis.asyncio.client.Redis
    _connection_class = AsyncConnection
    _link_class = Stream
    _pipeline_class = AsyncPipeline
    _run_in_turn: Any = _yield_and_run

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        result = self._run_in_turn(args, options)
        return await result if type(result) is CoroutineType else result

    async def watch(self, *names: Any) -> Any:
        """Guards this task's next transaction on this client. On a stock client this does nothing."""
        warnings.warn(DeprecationWarning("Call WATCH from a Pipeline object"), stacklevel=2)
        self._begin_guard(current_task())
        return await self.execute_command("WATCH", *names)

    async def unwatch(self) -> Any:
        """Ends this task's `watch`."""
        warnings.warn(DeprecationWarning("Call UNWATCH from a Pipeline object"), stacklevel=2)
        return await self.execute_command("UNWATCH")

    def register_script(self, script: Any) -> AsyncScript:
        return AsyncScript(self, script)

    async def aclose(self, close_connection_pool: bool | None = None) -> None:
        if close_connection_pool is False or not self._close_unopened():
            # The first releases of redis-py 5 have only the older name.
            await getattr(super(), "aclose", super().close)(close_connection_pool)

    async def _run(self, args: tuple[Any, ...], options: Options) -> Any:
        guard = self._guard_of(current_task())
        if guard is None:
            return await super().execute_command(*args, **options or {})
        try:
            return await guard.immediate_execute_command(*args, **options or {})
        finally:
            if not guard.watching:
                await self._end_guard(current_task()).reset()

    async def _finish(self, link: Link, args: tuple[Any, ...], options: Options) -> Any:
        """Has redis-py deal with a command that the native module has run and handed over."""
        connection = self._connection_of(link)
        twin = _redis_py.pinned(self._stock_class, self, connection)
        try:
            return await twin.execute_command(*args, **options or {})
        finally:
            twin.connection = None
            await self.connection_pool.release(connection)


class AsyncClient(_AsyncClient):
    """A `redis.asyncio.Redis`, for any event loop, whose server is `engine`: by default a new one."""

    if TYPE_CHECKING:

        def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> AsyncPipeline: ...


install(AsyncClient, ["pipeline", "_run", "_run_in_turn", "__del__"], is_async=True)
install(
    AsyncPipeline,
    ["execute_command", "multi", "_execute", "_reset", "_run", "_run_in_turn", "__len__", "__del__"],
    is_async=True,
)
