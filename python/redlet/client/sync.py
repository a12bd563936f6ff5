"""`Client`, its pipelines and its scripts.

Client and Pipeline have native methods. When one steps aside, the class just before it gets the call.
"""

# redis-py leaves some methods untyped.
# mypy: disable-error-code="no-untyped-call"

from __future__ import annotations

import warnings
from threading import current_thread
from typing import TYPE_CHECKING, Any

import redis.client
import redis.commands.core

from redlet import _native
from redlet.client import fast_path
from redlet.client.lazy import LazyClient, LazyPipeline
from redlet.client.methods import install
from redlet.engine import Engine


class Script(_native.ScriptBase, redis.commands.core.Script):
    """A Lua script, as `Client.register_script` returns it."""

    _fast_path = fast_path.FAST_PATH
    _load_and_run = fast_path.load_and_run


Script.__new__(Script)._allow_vectorcall()


class _Pipeline(LazyPipeline, redis.client.Pipeline):
    _stock_class = redis.client.Pipeline
    transaction: Any

    def immediate_execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] == "WATCH" and self.connection is None:
            self._take_over_guard(current_thread())
        return super().immediate_execute_command(*args, **options)

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        if (self.transaction or self.explicit_transaction) and (
            guard := self._take_over_guard(current_thread())
        ):
            try:
                guard.execute()
            except BaseException:
                self.reset()
                raise
        return super().execute(raise_on_error)


class Pipeline(_Pipeline):
    """A batch of commands or a transaction, as `Client.pipeline` returns it."""

    if not TYPE_CHECKING:
        immediate_execute_command = fast_path.for_commands(_Pipeline.immediate_execute_command)
        execute = fast_path.for_pipelines(_Pipeline.execute)


class _Client(LazyClient, redis.client.Redis):
    _stock_class = redis.client.Redis
    _pipeline_class = Pipeline

    def execute_command(self, *args: Any, **options: Any) -> Any:
        guard = self._guard_of(current_thread())
        if guard is None:
            return super().execute_command(*args, **options)
        try:
            return guard.immediate_execute_command(*args, **options)
        finally:
            if not guard.watching:
                self._end_guard(current_thread()).reset()

    def watch(self, *names: Any) -> Any:
        """Guards this thread's next transaction on this client. On a stock client this does nothing."""
        warnings.warn(DeprecationWarning("Call WATCH from a Pipeline object"), stacklevel=2)
        self._begin_guard(current_thread())
        return self.execute_command("WATCH", *names)

    def unwatch(self) -> Any:
        """Ends this thread's `watch`."""
        warnings.warn(DeprecationWarning("Call UNWATCH from a Pipeline object"), stacklevel=2)
        return self.execute_command("UNWATCH")

    def register_script(self, script: Any) -> Script:
        return Script(self, script)

    def close(self) -> None:
        if not self._close_without_pool():
            super().close()

    def _init_with_own_pool(self, engine: Engine, options: dict[str, Any]) -> None:
        # redis-py would connect a single connection at once, before its pool could be redirected.
        single = options.pop("single_connection_client", False)
        super()._init_with_own_pool(engine, options)
        if single:
            self._stock_class.__init__(
                self, connection_pool=self.connection_pool, single_connection_client=True
            )
            self.auto_close_connection_pool = True

    def _send(self, detour: _native.Detour, args: tuple[Any, ...], options: fast_path.Options) -> Any:
        return fast_path.finish(detour, _Client.execute_command, self, args, options)


class Client(_Client):
    """A `redis.Redis` whose server is `engine`: by default a new one. It takes every redis-py option."""

    if TYPE_CHECKING:

        def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Pipeline: ...


install(Client, ["execute_command", "pipeline", "__del__"])
install(
    Pipeline,
    ["execute_command", "watch", "multi", "reset", "__enter__", "__exit__", "__len__", "__del__"],
)
