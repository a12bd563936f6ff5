"""The hooks by which the clients of redis-py and valkey-py follow the patch in force.

They stay once they are in: a change slows a class, and CPython gives up on one that changes often.
"""

from __future__ import annotations

import functools
import inspect
import re
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any

import redis

from redlet._imports import Watcher
from redlet._inherited import PACKAGES
from redlet.client import cluster_path, fast_path, methods, private
from redlet.client.compared import is_compared
from redlet.client.connection import giving_up
from redlet.client.errors import caused_by
from redlet.patching import _connections, _subscribers
from redlet.patching._routes import PatchEnded, in_force

Method = Callable[..., Any]
Wrap = Callable[[Method], Method]

_CONNECTING = ("connect", "connect_check_health")
_QUEUE = "_redlet_queue"

_hooks: weakref.WeakSet[Any] = weakref.WeakSet()
# Whether the command that is being tried, perhaps again, began under a patch.
_began_under_patch = ContextVar("began_under_patch", default=False)


class Library:
    """One import of redis-py or valkey-py."""

    def __init__(self, package: Any) -> None:
        self._error: type[Exception] = package.exceptions.ConnectionError
        self._places = list(self._places_in(package))
        self._connection_classes = (
            package.connection.AbstractConnection,
            package.asyncio.connection.AbstractConnection,
        )
        self._may_take_fast_path = package is redis
        _subscribers.find_all(package.client.PubSub, package.asyncio.client.PubSub)
        for base in self._connection_classes:
            self._cover_later_subclasses(base)

    def install(self) -> None:
        """Puts in the hooks that are not there: a mock that was undone may have taken one with it."""
        for owner, name, wrap in self._places:
            _hook(owner, name, wrap)
        for base in self._connection_classes:
            self._cover(base)
        for owner, name, wrap in _FAST_PATH if self._may_take_fast_path else ():
            method = vars(owner)[name]
            # Never over a mock, instrumentation or unknown code, which it would hide.
            if not fast_path.is_wrapper(method) and is_compared(name, method):
                setattr(owner, name, hook := wrap(method))
                _hooks.add(hook)

    def _places_in(self, package: Any) -> Iterator[tuple[Any, str, Wrap]]:
        for half in package, package.asyncio:
            is_async = half is not package
            yield half.retry.Retry, "call_with_retry", self._retrying_async if is_async else self._retrying
            yield half.retry, "sleep", _not_sleeping_async if is_async else _not_sleeping
            for pool_class in half.ConnectionPool, half.BlockingConnectionPool:
                yield (
                    pool_class,
                    "release",
                    _before(lambda pool, connection: _connections.note_release(connection)),
                )
            yield half.client.Pipeline.__base__, "pipeline", _noting_queue
            yield half.client.Pipeline, "execute", _before(self._check_queue)
            yield half.Sentinel, "discover_master", _ADVISING_REPLICA_SET
            yield half.cluster.NodesManager, "initialize", _ADVISING_CLUSTER
        # A subscriber may never send again. A sync one asks its connection whether it can read.
        yield package.client.PubSub, "parse_response", _before(_subscribers.connection_of)
        yield (
            package.asyncio.client.PubSub,
            "parse_response",
            self._following_async(_subscribers.connection_of),
        )
        # Client-side caching answers without sending. Disconnecting through its proxy empties the cache.
        for name in "connect", "send_command", "can_read":
            yield (
                getattr(package.connection, "CacheProxyConnection", object),
                name,
                self._following(private.proxied),
            )

    def _cover(self, cls: type) -> None:
        """A subclass may connect or send in its own way."""
        if _connections.is_exempt(cls):
            return
        is_async = issubclass(cls, self._connection_classes[1])
        following = self._following_async if is_async else self._following
        for name in (*_CONNECTING, "send_packed_command", *["send_command", "can_read"] * (not is_async)):
            method = vars(cls).get(name)
            if (
                method is not None
                and not _is_hook(method)
                and not (cls in self._connection_classes and name == "send_command")
            ):
                usual = vars(self._connection_classes[is_async]).get(name)
                makes_socket = (
                    name in _CONNECTING and method is not usual and private.makes_own_socket(method)
                )
                _hook(cls, name, following(None, usual if makes_socket else None))
        subclasses: list[type] = type.__subclasses__(cls)
        for subclass in subclasses:
            self._cover(subclass)

    def _cover_later_subclasses(self, base: Any) -> None:
        def __init_subclass__(cls: Any, /, **options: Any) -> None:
            super(base, cls).__init_subclass__(**options)
            self._cover(cls)

        base.__init_subclass__ = classmethod(__init_subclass__)

    def _must_disconnect(self, connection: Any) -> bool:
        try:
            return connection is not None and _connections.follow_patch(connection, _began_under_patch.get())
        except PatchEnded as cause:
            raise self._error(cause.strerror) from cause

    def _following(self, connection_of: Method | None, instead: Method | None = None) -> Wrap:
        """`instead` takes the place of the method while a patch is in force."""

        def wrap(method: Method) -> Method:
            def hook(this: Any, *args: Any, **kwargs: Any) -> Any:
                if self._must_disconnect(connection_of(this) if connection_of else this):
                    this.disconnect()
                return (instead if instead and in_force["routes"] else method)(this, *args, **kwargs)

            return hook

        return wrap

    def _following_async(self, connection_of: Method | None, instead: Method | None = None) -> Wrap:
        def wrap(method: Method) -> Method:
            async def hook(this: Any, *args: Any, **kwargs: Any) -> Any:
                connection = connection_of(this) if connection_of else this
                if self._must_disconnect(connection):
                    # The socket may belong to an event loop that has closed. It is forgotten all the same.
                    with suppress(RuntimeError):
                        await connection.disconnect(nowait=True)
                return await (instead if instead and in_force["routes"] else method)(this, *args, **kwargs)

            return hook

        return wrap

    def _retrying(self, method: Method) -> Method:
        def hook(retry: Any, do: Any, fail: Any, *args: Any, **kwargs: Any) -> Any:
            if in_force["routes"] is None and not _began_under_patch.get():
                return method(retry, do, _or_refusing(fail), *args, **kwargs)
            token = _began_under_patch.set(True)
            try:
                return method(retry, do, _or_refusing(giving_up(fail)), *args, **kwargs)
            except self._error as error:
                self._name_cause(error)
                raise
            finally:
                _began_under_patch.reset(token)

        return hook

    def _retrying_async(self, method: Method) -> Method:
        async def hook(retry: Any, do: Any, fail: Any, *args: Any, **kwargs: Any) -> Any:
            async def fail_or_refuse(error: Exception, *details: Any) -> None:
                with _refusing(error):
                    await giving_up(fail)(error, *details)

            token = _began_under_patch.set(in_force["routes"] is not None or _began_under_patch.get())
            try:
                return await method(retry, do, fail_or_refuse, *args, **kwargs)
            except self._error as error:
                self._name_cause(error)
                raise
            finally:
                # A coroutine that is closed by the garbage collector is in another context.
                with suppress(ValueError):
                    _began_under_patch.reset(token)

        return hook

    def _name_cause(self, error: Exception) -> None:
        if in_force["routes"] is None and _began_under_patch.get() and not caused_by(error, PatchEnded):
            error.args = (f"{error} ({PatchEnded('this command').strerror})",)

    def _check_queue(self, pipeline: Any, *args: Any, **kwargs: Any) -> None:
        queue = getattr(pipeline, _QUEUE, None)
        is_stranded = in_force["routes"] is None and queue and queue is pipeline.command_stack
        if is_stranded and not _connections.is_exempt(pipeline.connection_pool.connection_class):
            raise self._error(PatchEnded("this pipeline").strerror)


@contextmanager
def _refusing(error: Exception) -> Iterator[None]:
    """Once a patch has ended nothing is tried again, and there is no WatchError to invite the caller to."""
    try:
        yield
    finally:
        if caused_by(error, PatchEnded):
            raise error


def _or_refusing(fail: Method) -> Method:
    def fail_or_refuse(error: Exception, *details: Any) -> None:
        with _refusing(error):
            fail(error, *details)

    return fail_or_refuse


def _noting_queue(method: Method) -> Method:
    def hook(client: Any, *args: Any, **kwargs: Any) -> Any:
        pipeline = method(client, *args, **kwargs)
        if in_force["routes"] is not None:
            setattr(pipeline, _QUEUE, pipeline.command_stack)
        return pipeline

    return hook


def _before(action: Method) -> Wrap:
    def wrap(method: Method) -> Method:
        def hook(*args: Any, **kwargs: Any) -> Any:
            action(*args, **kwargs)
            return method(*args, **kwargs)

        async def async_hook(*args: Any, **kwargs: Any) -> Any:
            return await hook(*args, **kwargs)

        return async_hook if inspect.iscoroutinefunction(method) else hook

    return wrap


def _advising(symptom: str, note: str) -> Wrap:
    """For where redis-py raises an error of its own in place of the engine's, and so loses the note."""

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if in_force["routes"] is not None and re.search(symptom, str(error)):
                fast_path.with_note(error, note)
            raise

    def wrap(method: Method) -> Method:
        async def async_hook(*args: Any, **kwargs: Any) -> Any:
            with noting():
                return await method(*args, **kwargs)

        return async_hook if inspect.iscoroutinefunction(method) else noting()(method)

    return wrap


_ADVISING_REPLICA_SET = _advising(
    "^No master found.*unknown command .SENTINEL", "For a Sentinel client, use redlet.ReplicaSet()."
)
_ADVISING_CLUSTER = _advising("Cluster mode is not enabled", "For a cluster client, use redlet.Cluster().")


def _not_sleeping(sleep: Method) -> Method:
    return lambda seconds: None if _began_under_patch.get() else sleep(seconds)


def _not_sleeping_async(sleep: Method) -> Method:
    return lambda seconds: sleep(0 if _began_under_patch.get() else seconds)


def _is_hook(method: object) -> bool:
    return type(method) is FunctionType and method in _hooks


def _hook(owner: Any, name: str, wrap: Wrap) -> None:
    method = vars(owner).get(name)
    if method is None or _is_hook(method):
        return
    # Not every method is a plain function: instrumentation uses proxies, and a mock has no __get__.
    is_plain = inspect.isfunction(method) or isinstance(owner, ModuleType)
    hook = functools.wraps(method)(wrap(method if is_plain else _as_function(method)))
    _hooks.add(hook)
    setattr(owner, name, hook)


def _as_function(method: Any) -> Method:
    def function(self: Any, *args: Any, **kwargs: Any) -> Any:
        bound = method.__get__(self, type(self)) if hasattr(type(method), "__get__") else method
        return bound(*args, **kwargs)

    return function


_FAST_PATH: list[tuple[type, str, Wrap]] = [
    (redis.client.Redis, "execute_command", fast_path.for_commands),
    (redis.client.Pipeline, "immediate_execute_command", fast_path.for_commands),
    (redis.client.Pipeline, "execute", fast_path.for_pipelines),
    (redis.commands.core.Script, "__call__", fast_path.for_scripts),
    (redis.commands.core.AsyncScript, "__call__", fast_path.for_async_scripts),
    (redis.asyncio.client.Redis, "execute_command", fast_path.for_async_commands),
    (redis.asyncio.client.Pipeline, "immediate_execute_command", fast_path.for_async_commands),
    (redis.asyncio.client.Pipeline, "execute", fast_path.for_async_pipelines),
]
_libraries: dict[ModuleType, Library] = {}


def install(*_: object) -> None:
    """Covers each import of a client library that has been seen so far, and those that come later."""
    _WATCHER.install()
    cluster_path.install()
    methods.install_in_stock_classes()
    for package in (redis, *map(sys.modules.get, PACKAGES)):
        # One that is still being imported is covered at its end, and a mock needs no cover.
        if type(package) is ModuleType and package not in _libraries and hasattr(package, "__version__"):
            _libraries[package] = Library(package)
    for library in _libraries.values():
        library.install()


_WATCHER = Watcher(PACKAGES, install)
