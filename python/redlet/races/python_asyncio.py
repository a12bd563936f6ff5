"""Tells the search when coroutines use the same event, queue or lock, or look at each other's progress."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from functools import wraps
from types import FrameType
from typing import Any

from redlet.races import frames
from redlet.races.actors import Actor, current_actor
from redlet.races.effects import NOTHING, Effect
from redlet.races.lessons import Trait
from redlet.races.replacing import StandIn
from redlet.races.requests import Look


def _user_in_loop(caller: FrameType) -> Actor | None:
    actor = current_actor() if frames.is_users(caller) else None
    return actor if actor and actor.worker.is_loop and not actor.worker.is_abandoned else None


class Task(asyncio.Task[Any]):
    actor: Actor | None = None

    def done(self) -> bool:
        if self.actor and (actor := _user_in_loop(sys._getframe(1))):
            actor.do_or_touch(Look(Effect.reading(actor.stage.name_of(self.actor))))
        return super().done()

    def cancel(self, msg: Any = None) -> bool:
        # redis-py cancels too, each time that it looks for a message. That is no reason to split every step.
        if self.actor and (actor := current_actor()):
            actor.stage.touch(Effect.writing(actor.stage.name_of(self.actor)))
            if frames.is_users(sys._getframe(1)):
                actor.stage.learn(Trait.RESUMPTIONS_MATTER)
        return super().cancel(msg)


def _as_use(real: Callable[..., Any]) -> Callable[..., Any]:
    """A use that has to wait is seen by `stalls.waits_on_python`."""

    @wraps(real)
    def use(thing: object, *args: Any, **options: Any) -> Any:
        if actor := _user_in_loop(sys._getframe(1)):
            actor.stage.learn(Trait.STARTS_MATTER)
            actor.do_or_touch(Look(Effect.writing(actor.stage.name_of(thing))))
        return real(thing, *args, **options)

    return use


class Future(asyncio.Future[Any]):
    done = _as_use(asyncio.Future.done)
    set_result = _as_use(asyncio.Future.set_result)
    set_exception = _as_use(asyncio.Future.set_exception)


def _yield(real: Callable[[], Awaitable[None]]) -> Callable[[], Awaitable[None]]:
    """`asyncio.sleep(0)` lets others run, and a loop around it may be a poll."""

    def give_way() -> Awaitable[None]:
        actor = _user_in_loop(sys._getframe(2))
        return actor.future_of(Look(NOTHING)) if actor else real()

    return give_way


_USES = {
    asyncio.Event: "set clear is_set wait",
    asyncio.Queue: "put put_nowait get get_nowait qsize empty full task_done join",
    asyncio.Lock: "acquire release locked",
    asyncio.Semaphore: "acquire release locked",
    # `async with` of a lock, a semaphore or a condition.
    asyncio.Lock.__mro__[1]: "__aenter__ __aexit__",
}
STAND_INS = [
    *(StandIn(kind, name, _as_use) for kind, names in _USES.items() for name in names.split()),
    StandIn(asyncio.tasks, "__sleep0", _yield),
]
