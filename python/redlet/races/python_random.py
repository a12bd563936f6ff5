"""Makes some random choices the same in every run: which node of a cluster to ask, and how long to pause."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from redlet.races import frames
from redlet.races.actors import current_actor
from redlet.races.lessons import Trait
from redlet.races.python_time import current_timeline
from redlet.races.replacing import StandIn

_CHOOSERS = frozenset({"redis.cluster", "redis.asyncio.cluster", "redis.backoff"})
_JITTER = "Functions that sleep drew the same random numbers in every run."


def _fixed(name: str, real: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **options: Any) -> Any:
        caller = sys._getframe(1)
        if "sleep" in caller.f_code.co_names and frames.is_users(caller) and (actor := current_actor()):
            # Each has numbers of its own, which may also be tokens.
            actor.stage.learn(Trait.UNEQUAL)
            actor.stage.assume(_JITTER, is_gap=False)
            drawn = getattr(actor.random, name)(*args, **options)
            if isinstance(drawn, float):
                actor.polling.jitter.add(drawn)
            return drawn
        is_fixed = frames.module_of(caller) in _CHOOSERS and current_timeline.get() is not None
        # A new generator each time, or a task's choice would depend on how many the others have made.
        return (getattr(random.Random(0), name) if is_fixed else real)(*args, **options)

    return choose


_FUNCTIONS = "choice", "shuffle", "randrange", "randint", "uniform", "random"
STAND_INS = [StandIn(random, name, partial(_fixed, name)) for name in _FUNCTIONS]
