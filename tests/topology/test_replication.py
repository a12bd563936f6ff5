"""A replica holds what its primary holds, unless it lags."""

import random
import threading

import pytest
import redis
from support.waiting import until

import redlet

LIBRARY = "#!lua name=lib{0}\nredis.register_function('f{0}', function() return 1 end)"


def clients(group, **options):
    return [redlet.Client(engine=node, **options) for node in (group.primary, *group.replicas)]


def contents(engine):
    """A consumer's idle time is left out: Redis does not replicate a read that finds nothing either."""
    found = {}
    for db in range(2):
        r = redlet.Client(engine=engine, db=db)
        for key in r.scan_iter(count=100):
            value = (r.xrange(key), r.xinfo_groups(key)) if key.startswith(b"x") else r.dump(key)
            found[db, key] = value, r.pexpiretime(key)
    return found, r.function_dump()


def random_command(rng):
    n, big = rng.randrange(3), "x" * rng.choice([1, 3000])
    return rng.choice(
        [
            ["SET", f"t{n}", big, "PX", rng.randrange(1, 5000)],
            ["APPEND", f"t{n}", big],
            ["RPUSH", f"l{n}", big, n],
            ["LMOVE", f"l{n}", "l0", "LEFT", "RIGHT"],
            ["SADD", f"s{n}", *rng.sample(range(999), 200)],
            ["SPOP", f"s{n}", 150],
            ["HSETEX", f"h{n}", "PX", rng.randrange(1, 5000), "FIELDS", 1, rng.random(), big],
            ["XADD", f"x{n}", "*", "f", big],
            ["XGROUP", "CREATE", f"x{n}", "g", 0],
            ["XREADGROUP", "GROUP", "g", "c", "STREAMS", f"x{n}", ">"],
            ["JSON.SET", f"j{n}", "$", f'["{big}"]'],
            ["JSON.ARRAPPEND", f"j{n}", "$", n],
            ["BF.ADD", f"b{n}", rng.random()],
            ["TS.ADD", f"ts{n}", "*", n, "ON_DUPLICATE", "SUM"],
            ["EVAL", "redis.call('rpush', KEYS[1], math.random()) error()", 1, f"l{n}"],
            ["RENAME", f"l{n}", "l1"],
            ["MOVE", f"s{n}", 1],
            ["INCR", f"l{n}"],
            rng.choice([["SWAPDB", 0, 1], ["FLUSHDB"], ["FUNCTION", "FLUSH"], ["DEL", f"x{n}"]]),
            ["FUNCTION", "LOAD", LIBRARY.format(n)],
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_after_any_sequence_the_replicas_hold_what_the_primary_holds(seed):
    rng, group = random.Random(seed), redlet.ReplicaSet(2, seed=seed)
    group.clock.freeze()
    snapshot = group.snapshot()

    def write():
        pipeline = redlet.Client(engine=group.primary).pipeline(transaction=rng.random() < 0.5)
        for _ in range(rng.randrange(1, 8)):
            pipeline.execute_command(*random_command(rng))
        pipeline.execute(raise_on_error=False)

    def lag():
        with group.lagging():
            for action in rng.choices([write, write, group.failover, lambda: group.clock.advance(1)], k=4):
                action()

    others = [group.failover, lambda: group.restore(snapshot), lambda: group.replicas[0].restart(False)]
    for _ in range(60):
        rng.choice([*[write] * 8, lag, lambda: group.clock.advance(1), rng.choice(others)])()
        assert [contents(replica) for replica in group.replicas] == [contents(group.primary)] * 2
        if rng.random() < 0.05:
            snapshot = group.snapshot()


def test_lagging_replicas_get_nothing_until_the_block_ends():
    group = redlet.ReplicaSet()
    primary, replica = clients(group)
    primary.set("k", "old")
    with group.lagging():
        assert primary.wait(1, 1) == 1
        primary.set("k", "new")
        assert (replica.get("k"), primary.wait(1, 1)) == (b"old", 0)
        assert primary.info()["master_repl_offset"] > replica.info()["slave_repl_offset"]
    assert (replica.get("k"), primary.wait(1, 1)) == (b"new", 1)
    assert primary.info()["master_repl_offset"] == replica.info()["slave_repl_offset"]


def test_in_a_transaction_wait_counts_only_earlier_writes_that_a_replica_has_reported():
    group = redlet.ReplicaSet()
    group.clock.freeze()
    primary, _ = clients(group)

    def set_and_wait():
        return primary.pipeline().set("k", 1).wait(1, 0).execute()[1]

    assert [set_and_wait(), set_and_wait()] == [1, 0]
    group.clock.advance(1)
    with group.lagging():
        assert set_and_wait() == 1
        group.clock.advance(1)
        assert set_and_wait() == 0


def test_wait_returns_when_the_lag_ends():
    group, counts = redlet.ReplicaSet(), []
    primary, _ = clients(group)
    waiter = threading.Thread(
        target=lambda: counts.extend(primary.pipeline(False).incr("k").wait(1, 0).execute())
    )
    with group.lagging():
        waiter.start()
        until(lambda: primary.info()["blocked_clients"])
    waiter.join()
    assert counts == [1, 1]


def test_min_replicas_counts_neither_offline_nor_long_lagging_replicas():
    group = redlet.ReplicaSet(config={"min-replicas-to-write": 1})
    primary, _ = clients(group)
    with group.replicas[0].offline(), pytest.raises(redis.ResponseError, match="NOREPLICAS"):
        primary.set("k", 1)
    with group.lagging():
        assert primary.set("k", 2)
        group.clock.advance(11.5)
        with pytest.raises(redis.ResponseError, match="NOREPLICAS"):
            primary.set("k", 3)
    assert primary.set("k", 4)


def test_a_failover_inside_a_lag_loses_those_writes_on_every_node():
    group = redlet.ReplicaSet(2)
    old, new, other = group.primary, *group.replicas
    redlet.Client(engine=old).set("kept", 1)
    with group.lagging():
        redlet.Client(engine=old).set("lost", 1)
        group.failover()
    assert (group.primary, group.replicas) == (new, [other, old])
    assert [r.keys() for r in clients(group)] == [[b"kept"]] * 3


def test_a_replica_follows_its_settings():
    group = redlet.ReplicaSet(config={"replica-read-only": False, "replica-serve-stale-data": False})
    primary, replica = clients(group)
    assert (replica.set("own", 1), primary.exists("own")) == (True, 0)
    with group.primary.offline(), pytest.raises(redis.ResponseError, match="Link with MASTER is down"):
        replica.get("own")


def test_a_replica_has_its_primarys_indexes():
    primary, replica = clients(redlet.ReplicaSet())
    primary.execute_command("TS.CREATE", "heat", "LABELS", "room", "hall")
    assert replica.execute_command("TS.QUERYINDEX", "room=hall") in (["heat"], [b"heat"], {b"heat"})


def test_a_replica_searches_as_its_primary_does():
    group = redlet.ReplicaSet()
    primary, replica = clients(group, protocol=2)
    primary.execute_command("FT.CREATE", "index", "SCHEMA", "text", "TEXT")
    primary.hset("a", "text", "apple"), primary.hset("a", "text", "pear")
    assert [replica.ft("index").search(word).total for word in ("apple", "pear")] == [0, 1]
    group.failover()
    replica.execute_command("FT.DROPINDEX", "index")
    assert primary.execute_command("FT._LIST") == []


def test_readers_of_a_replica_never_see_a_large_value_half_way():
    group = redlet.ReplicaSet()
    with group.serve() as server:
        primary, replica = redis.Redis(port=server.port), clients(group)[1]
        primary.rpush("list", *range(2000))
        writer = threading.Thread(target=lambda: [primary.rpush("list", "a", "b") for _ in range(300)])
        writer.start()
        lengths = []
        while writer.is_alive():
            lengths.append(replica.llen("list"))
    assert lengths == sorted(lengths)
    assert {length % 2 for length in lengths} <= {0}
    assert replica.llen("list") == 2600
