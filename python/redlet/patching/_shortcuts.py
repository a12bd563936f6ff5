"""Lets stock redis-py clients take the native shortcut while a patch is in force.

The native functions return the result; or NotImplemented if nothing has run; or the link, if redis-py is to
send the same again and read the reply that waits there.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import redis.asyncio.client
import redis.client

from redlet import _overrides, _redis_py
from redlet._native import Link, others_wait, run_command, run_immediately, run_stack
from redlet._round_trip import round_trip
from redlet.patching._routes import active

Method = Callable[..., Any]

_hooks: set[Method] = set()


def install() -> None:
    """Puts the shortcuts in, but never over a mock or instrumentation, which they would hide."""
    for owner, name, make in _PLACES:
        method = vars(owner)[name]
        if _overrides.is_original(method) and method not in _hooks:
            hook = functools.wraps(method)(make(method))
            _hooks.add(hook)
            setattr(owner, name, hook)


def _is_result(outcome: Any, pipeline: Any) -> bool:
    """If the outcome is a link, gives the pipeline its connection."""
    if isinstance(outcome, Link):
        pipeline.connection = _redis_py.claim(outcome)
        return False
    return outcome is not NotImplemented


def _execute_command(original: Method) -> Method:
    def execute_command(self: Any, *args: Any, **options: Any) -> Any:
        outcome = run_command(self, active[-1], False, args, options)
        if outcome is NotImplemented:
            return original(self, *args, **options)
        if not isinstance(outcome, Link):
            return outcome
        pinned = _redis_py.pinned(redis.client.Redis, self, _redis_py.claim(outcome))
        try:
            return original(pinned, *args, **options)
        finally:
            connection, pinned.connection = pinned.connection, None
            self.connection_pool.release(connection)

    return execute_command


def _immediate_execute_command(original: Method) -> Method:
    def immediate_execute_command(self: Any, *args: Any, **options: Any) -> Any:
        outcome = run_immediately(self, active[-1], False, args, options)
        return outcome if _is_result(outcome, self) else original(self, *args, **options)

    return immediate_execute_command


def _execute(original: Method) -> Method:
    def execute(self: Any, raise_on_error: bool = True) -> Any:
        try:
            outcome = run_stack(self, active[-1], False)
        except BaseException:
            self.reset()
            raise
        if not _is_result(outcome, self):
            return original(self, raise_on_error)
        self.reset()
        return outcome

    return execute


async def _let_others_run(sender: Any) -> None:
    if active[-1] is not None and others_wait():
        await round_trip(sender)


def _async_execute_command(original: Method) -> Method:
    async def execute_command(self: Any, *args: Any, **options: Any) -> Any:
        await _let_others_run(self)
        outcome = run_command(self, active[-1], True, args, options)
        if outcome is NotImplemented:
            return await original(self, *args, **options)
        if not isinstance(outcome, Link):
            return outcome
        pinned = _redis_py.pinned(redis.asyncio.client.Redis, self, _redis_py.claim(outcome))
        try:
            return await original(pinned, *args, **options)
        finally:
            connection, pinned.connection = pinned.connection, None
            await self.connection_pool.release(connection)

    return execute_command


def _async_immediate_execute_command(original: Method) -> Method:
    async def immediate_execute_command(self: Any, *args: Any, **options: Any) -> Any:
        await _let_others_run(self)
        outcome = run_immediately(self, active[-1], True, args, options)
        return outcome if _is_result(outcome, self) else await original(self, *args, **options)

    return immediate_execute_command


def _async_execute(original: Method) -> Method:
    async def execute(self: Any, raise_on_error: bool = True) -> Any:
        try:
            await _let_others_run(self)
            outcome = run_stack(self, active[-1], True)
        except BaseException:
            await self.reset()
            raise
        if not _is_result(outcome, self):
            return await original(self, raise_on_error)
        await self.reset()
        return outcome

    return execute


_PLACES: list[tuple[type, str, Callable[[Method], Method]]] = [
    (redis.client.Redis, "execute_command", _execute_command),
    (redis.client.Pipeline, "immediate_execute_command", _immediate_execute_command),
    (redis.client.Pipeline, "execute", _execute),
    (redis.asyncio.client.Redis, "execute_command", _async_execute_command),
    (redis.asyncio.client.Pipeline, "immediate_execute_command", _async_immediate_execute_command),
    (redis.asyncio.client.Pipeline, "execute", _async_execute),
]
