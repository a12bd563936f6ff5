"""`AsyncClient`, its pipelines and its scripts. Their native methods return coroutines of `_send`."""

# redis-py leaves some methods untyped, and its async classes contradict the bases that they inherit.
# mypy: disable-error-code="no-untyped-call, override, misc"

from __future__ import annotations

import warnings
from asyncio import current_task
from typing import TYPE_CHECKING, Any

import redis.asyncio.client
import redis.commands.core

from redlet.client import fast_path
from redlet.client.lazy import LazyClient, LazyPipeline
from redlet.client.methods import install


class _AsyncPipeline(LazyPipeline, redis.asyncio.client.Pipeline):
    _stock_class = redis.asyncio.client.Pipeline

    async def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] == "WATCH" and self.connection is None:
            self._take_over_guard(current_task())
        return await super().immediate_execute_command(*args, **options)

    async def reset(self) -> None:
        if unfinished := self._reset():
            await unfinished

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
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

    _send = fast_path.for_native_methods(_AsyncPipeline.immediate_execute_command)

    if not TYPE_CHECKING:
        immediate_execute_command = fast_path.for_async_commands(_AsyncPipeline.immediate_execute_command)
        execute = fast_path.for_async_pipelines(_AsyncPipeline.execute)


class _AsyncClient(LazyClient, redis.asyncio.client.Redis):
    _stock_class = redis.asyncio.client.Redis
    _pipeline_class = AsyncPipeline

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        guard = self._guard_of(current_task()) if "_guards" in vars(self) else None
        if guard is None:
            return await super().execute_command(*args, **options)
        try:
            return await guard.immediate_execute_command(*args, **options)
        finally:
            if not guard.watching:
                await self._end_guard(current_task()).reset()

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
        if close_connection_pool is False or not self._close_without_pool():
            # The first releases of redis-py 5 have only the older name.
            await getattr(super(), "aclose", super().close)(close_connection_pool)


class AsyncClient(_AsyncClient):
    """A `redis.asyncio.Redis`, for any event loop, whose server is `engine`: by default a new one."""

    _send = fast_path.for_native_methods(_AsyncClient.execute_command)

    if TYPE_CHECKING:

        def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> AsyncPipeline: ...

    else:
        execute_command = fast_path.for_async_commands(_AsyncClient.execute_command)


class _AsyncScript(redis.commands.core.AsyncScript):
    async def __call__(self, keys: Any = None, args: Any = None, client: Any = None) -> Any:
        return await super().__call__(keys, args, client)


class AsyncScript(_AsyncScript):
    """A Lua script, as `AsyncClient.register_script` returns it."""

    if not TYPE_CHECKING:
        __call__ = fast_path.for_async_scripts(_AsyncScript.__call__, AsyncClient)


install(AsyncClient, ["pipeline", "__del__"])
install(AsyncPipeline, ["execute_command", "watch", "multi", "_reset", "__len__", "__del__"])
