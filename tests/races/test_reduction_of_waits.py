"""With messages, polls and coroutines, skipping orders must lose no outcome that `every_order` reaches."""

import asyncio
import os
import random

import pytest

import redlet

SCENARIOS = int(os.environ.get("RACE_SCENARIOS", "6"))


async def poll(r, _):
    for _ in range(8):
        if found := await r.get("a"):
            return found
        await asyncio.sleep(0.5)


async def pop_in_time(r, _):
    try:
        return await asyncio.wait_for(r.blpop("list"), 3)
    except asyncio.TimeoutError:
        return None


async def look(r, pubsub):
    return pubsub.subscribed and await pubsub.get_message(timeout=0)


async def wait_for_message(r, pubsub):
    return pubsub.subscribed and await pubsub.get_message(timeout=3)


FAMILIES = {
    "messages": [
        *(look, wait_for_message, lambda r, pubsub: pubsub.psubscribe("n*"), lambda r, _: asyncio.sleep(4)),
        *(lambda r, _: r.publish("news", 1), lambda r, _: r.publish("notes", 2)),
    ],
    "polls": [
        *(poll, pop_in_time, lambda r, _: r.rpush("list", 1), lambda r, _: asyncio.sleep(4)),
        *(lambda r, _: r.incr("a"), lambda r, _: r.delete("a"), lambda r, _: r.set("a", 5, ex=3)),
    ],
}


def outcomes_of(programs, subscribes, every_order):
    outcomes, replies = set(), {}

    def task_of(number, program):
        async def task(r):
            pubsub = r.pubsub()
            if subscribes and number == 0:
                await pubsub.subscribe("news")
                await pubsub.get_message(timeout=1)
            replies[number] = [await step(r, pubsub) for step in program]

        return task

    tasks = [task_of(*numbered) for numbered in enumerate(programs)]
    redlet.explore(
        *tasks, check=lambda r: outcomes.add(repr(sorted(replies.items()))), every_order=every_order
    )
    return outcomes


@pytest.mark.filterwarnings("ignore:no task sent a command")
@pytest.mark.parametrize("family", FAMILIES)
def test_skipping_orders_loses_no_outcome(family):
    most_outcomes = 0
    for seed in range(SCENARIOS):
        rng = random.Random(seed)
        programs = [rng.choices(FAMILIES[family], k=length) for length in rng.choice([(2, 2), (2, 1, 1)])]
        expected = outcomes_of(programs, family == "messages", every_order=True)
        assert outcomes_of(programs, family == "messages", every_order=False) == expected, seed
        most_outcomes = max(most_outcomes, len(expected))
    assert most_outcomes > 1
