"""Times one row on several peers: results are compared first, then the peers take turns."""

from __future__ import annotations

import asyncio
import gc
import marshal
import textwrap
import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bench.peers import FAKEREDIS, REDIS, REDLET, Peer
from bench.rows import NAMES, Row

ROUNDS = 15
SECONDS_PER_ROUND = 0.01

TEMPLATE = """
async def prepare(r, new, clock):
    if IS_SHARED: await r.flushall()
{set_up}
    async def once():
{leading}
        return {last}
    async def repeat(times):
        start = clock()
        for _ in range(times):
{statement}
        return clock() - start
    return once, repeat
"""


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: dict[str, float]
    """The best time of each peer that can run the row and gives Redis's result."""
    floor: float
    """The time to build the Python result alone."""


class Contender:
    """A row, set up on one peer."""

    def __init__(
        self, row: Row, peer: Peer, loop: asyncio.AbstractEventLoop, options: dict[str, Any]
    ) -> None:
        *leading, last = row.statement.split("\n")
        source = TEMPLATE.format(
            set_up=textwrap.indent(row.set_up, " " * 4),
            leading=textwrap.indent("\n".join(leading), " " * 8),
            last=last,
            statement=textwrap.indent(row.statement, " " * 12),
        )
        names: dict[str, Any] = {**NAMES, "asyncio": asyncio, "IS_SHARED": peer.name == REDIS}
        exec(source if peer.is_async else source.replace("await ", ""), names)
        self.peer, self.loop, self.times = peer, loop, 1
        with peer.around():
            prepared = names["prepare"](peer.new(**options), peer.new, time.perf_counter)
            once, self.repeat = loop.run_until_complete(prepared)
            self.result = loop.run_until_complete(once())

    def take_turn(self) -> float:
        """Seconds per statement. Each turn sizes the next to last about SECONDS_PER_ROUND."""
        with self.peer.around():
            seconds: float = self.loop.run_until_complete(self.repeat(self.times)) / self.times
        self.times = max(1, min(self.times * 100, int(SECONDS_PER_ROUND / seconds)))
        return seconds


def best_of(rounds: int, action: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
    return min(timeit.repeat(action, before, number=1, repeat=rounds))


def floor_of(result: object, work: str = "loads(data)") -> float:
    """Marshal builds objects in C from their bytes, and its second format shares none of them."""

    def seconds(value: object) -> float:
        data = marshal.dumps(value, 2)
        times = 1 + 100_000 // (100 + len(data))
        names = {**vars(marshal), "value": value, "data": data, "gc": gc}
        return min(timeit.repeat(work, "gc.enable()", number=times, globals=names)) / times

    return seconds(result) - seconds(None)


async def _end_other_tasks() -> None:
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=0.1)


def measure(row: Row, peers: Iterable[Peer], **options: Any) -> Timing:
    loop = asyncio.new_event_loop()
    contenders = {}
    for peer in peers:
        if peer.crashes_on and peer.crashes_on in row.statement:
            continue
        try:
            contenders[peer.name] = Contender(row, peer, loop, options)
        except Exception as error:
            # Not every Redis has the modules.
            if peer.name == REDLET or (peer.name == REDIS and "unknown command" not in str(error)):
                raise
    expected = (contenders.get(REDIS) or contenders.get(FAKEREDIS) or contenders[REDLET]).result
    if contenders[REDLET].result != expected:
        raise AssertionError(f"{row.name}: redlet gave {contenders[REDLET].result!r}, not {expected!r}")
    turns: dict[str, list[float]] = {name: [] for name, one in contenders.items() if one.result == expected}
    gc.collect()
    for _ in range(ROUNDS):
        for name, seconds in turns.items():
            if sum(seconds) < 2:
                seconds.append(contenders[name].take_turn())
    loop.run_until_complete(_end_other_tasks())
    loop.close()
    best = {name: min(seconds) / row.calls for name, seconds in turns.items()}
    floor = floor_of(row.copies or expected)
    if row.copies:
        # To read many small objects takes less than to build them.
        floor = min(floor, floor_of(row.copies, "dumps(value, 2)"))
    return Timing(row.name, best, floor / row.calls)
