"""The race finder on a cluster. The key b is in shard 0, and a and lock are in shard 1."""

import pytest

import redlet


def add(r):
    r.set("a", int(r.get("a") or 0) + 1)


async def add_async(r):
    await r.set("a", int(await r.get("a") or 0) + 1)


def add_at_once(r):
    r.incr("b"), r.incr("a")


@pytest.mark.parametrize("task", [add, add_async])
def test_a_lost_update_is_found_and_its_schedule_repeats_it(task):
    options = {"check": lambda r: r.get("a") == b"2", "shards": 2}
    with pytest.raises(redlet.RaceFound) as found:
        redlet.explore(task, task, **options)
    with pytest.raises(redlet.RaceFound, match="check returned False"):
        redlet.explore(task, task, **options, schedule=found.value.schedule)


def test_serializable_compares_the_data_of_every_shard():
    assert redlet.explore(add_at_once, add_at_once, check=redlet.serializable, shards=2).complete
    with pytest.raises(redlet.RaceFound):
        redlet.explore(add, add, check=redlet.serializable, shards=2)


def test_a_key_of_any_shard_can_expire():
    def task(r):
        r.set("a", 1, ex=100)
        assert r.get("a")

    with pytest.raises(redlet.RaceFound, match="the clock jumps"):
        redlet.explore(task, faults=["expire"], shards=2)


def test_a_failover_of_its_shard_loses_a_lock():
    def take(r):
        return r.set("lock", 1, nx=True)

    options = {"check": lambda r, results: results.count(True) <= 1, "shards": 2, "replicas": 1}
    with pytest.raises(redlet.RaceFound, match="a replica of shard 1 is promoted"):
        redlet.explore(take, take, **options, faults=["failover"])


def count(r):
    r.incr("a")


async def count_async(r):
    await r.incr("a")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", [count, count_async])
def test_a_client_follows_a_failover_at_any_step(task):
    options = {"shards": 2, "replicas": 1, "faults": ["failover"]}
    assert redlet.explore(task, task, check=lambda r: r.get("a") in (None, b"1", b"2"), **options).complete
