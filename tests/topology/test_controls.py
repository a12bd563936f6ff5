"""Topologies under `patch` and the test controls."""

import asyncio

import pytest
import redis
import redis.asyncio

import redlet


@pytest.fixture
def patched():
    with redlet.patch(redlet.Cluster(replicas=1)) as cluster, redis.RedisCluster("any.invalid", 7000) as r:
        yield cluster, r


@pytest.mark.parametrize("port", [26379, 5000])
def test_a_sentinel_client_follows_a_failover(port):
    with redlet.patch(redlet.ReplicaSet(service="cache")) as group:
        sentinel = redis.Sentinel([("any.invalid", port)])
        events = redis.Redis("any.invalid", port).pubsub()
        events.subscribe("+switch-master")
        events.get_message(timeout=5)
        sentinel.master_for("cache").set("k", 1)
        old, new = group.primary.address, group.replicas[0].address
        group.failover()
        assert events.get_message(timeout=5)["data"].decode() == f"cache {old} {new}".replace(":", " ")
        assert "{}:{}".format(*sentinel.discover_master("cache")) == new
        assert (sentinel.master_for("cache").incr("k"), sentinel.slave_for("cache").get("k")) == (2, b"2")
        assert redis.Redis("other.invalid", port).incr("k") == 3


def test_a_sentinel_client_needs_no_password_where_the_nodes_do():
    with redlet.patch(redlet.ReplicaSet(config={"requirepass": "secret"})):
        sentinel = redis.Sentinel([("any.invalid", 26379)], password="secret")
        assert sentinel.master_for("mymaster").set("k", 1)


def test_a_sentinel_reports_a_primary_that_is_down_until_the_failover():
    with redlet.patch(redlet.ReplicaSet()) as group:
        sentinel = redis.Sentinel([("any.invalid", 26379)])
        sentinel.discover_master("mymaster")
        with group.primary.offline():
            assert sentinel.sentinels[0].sentinel_master("mymaster")["is_sdown"]
            with pytest.raises(redis.sentinel.MasterNotFoundError):
                sentinel.discover_master("mymaster")
            group.failover()
            assert sentinel.master_for("mymaster").set("k", 1)


def test_a_cluster_client_follows_a_failover_and_a_migration(patched):
    cluster, r = patched
    r.set("b", 1)
    cluster.shard_for(memoryview(b"b")).failover()
    assert r.incr("b") == 2
    with cluster.migrating("b", to=cluster.shards[2]) as migration:
        migration.move("b")
        assert (r.incr("b"), cluster.shard_for("b")) == (3, cluster.shards[0])
    assert (r.incr("b"), cluster.shard_for("b")) == (4, cluster.shards[2])
    assert [redlet.Client(engine=node).dbsize() for node in cluster.nodes] == [0, 0, 1, 0, 0, 1]


def test_an_async_cluster_client_works(patched):
    async def use():
        async with redis.asyncio.RedisCluster("any.invalid", 7000) as r:
            return await r.pipeline().set("a", 1).set("b", 2).get("a").execute()

    assert asyncio.run(use()) == [True, True, b"1"]


def test_a_cluster_is_down_while_a_primary_is():
    cluster = redlet.Cluster(replicas=1)
    first = redlet.Client(engine=cluster.shards[0].primary)
    with cluster.shards[2].primary.offline():
        with pytest.raises(redis.exceptions.ClusterDownError):
            first.get("b")
        first.config_set("cluster-require-full-coverage", "no")
        assert first.get("b") is None
        first.config_set("cluster-require-full-coverage", "yes")
        cluster.shards[2].failover()
        assert first.get("b") is None


def test_the_nodes_have_one_clock(patched):
    cluster, r = patched
    cluster.shards[1].replicas[0].clock.freeze()
    r.set("a", 1, ex=10), r.set("b", 1, ex=20)
    cluster.clock.advance(15)
    assert (r.get("a"), r.ttl("b")) == (None, 5)
    assert len({redlet.Client(engine=node).time() for node in cluster.nodes}) == 1


def test_a_snapshot_puts_back_the_data_and_the_slots(patched):
    cluster, r = patched
    r.set("a", 1), r.set("b", 1)
    snapshot = cluster.snapshot()
    with cluster.migrating("b", to=cluster.shards[1]):
        r.delete("a")
    cluster.restore(snapshot)
    assert (r.get("a"), r.get("b"), cluster.shard_for("b"), snapshot.keys) == (
        b"1",
        b"1",
        cluster.shards[0],
        2,
    )


def test_a_fault_and_a_log_cover_all_nodes_as_one(patched):
    cluster, r = patched
    with cluster.fail("SET", error="ERR no", skip=1, times=1) as fault, cluster.record() as log:
        r.set("a", 1)
        with pytest.raises(redis.ResponseError, match="no"):
            r.set("b", 1)
        r.set("c", 1), r.set("a", 2)
    assert fault.hits == 1
    assert [entry.args[1] for entry in log if entry.args[0] == b"SET"] == [b"a", b"c", b"a"]


def test_offline_covers_every_node():
    group = redlet.ReplicaSet()
    for node in *group.nodes, group.sentinel:
        with group.offline(), pytest.raises(redis.ConnectionError):
            redlet.Client(engine=node).ping()
        assert redlet.Client(engine=node).ping()


@pytest.mark.parametrize(
    "wrong",
    [
        lambda c: c.shards[0].failover(),
        lambda c: c.shards[0].lagging(),
        lambda c: c.shards[0].serve(),
        lambda c: c.serve(65534),
        lambda c: c.serve(-1),
        lambda c: c.migrating("b", to=c.shards[0]),
        lambda c: c.migrating("b", to=redlet.Cluster().shards[1]),
        lambda c: c.migrating(16384, to=c.shards[1]),
        lambda c: c.restore(redlet.Cluster(2).snapshot()),
        lambda c: c.nodes[0].restore(c.nodes[0].snapshot()),
        lambda c: redlet.ReplicaSet().failover(to=c.nodes[0]),
        lambda c: redlet.ReplicaSet(replicas=-1),
        lambda c: redlet.ReplicaSet(service="two words"),
        lambda c: redlet.Cluster(shards=0),
        lambda c: redlet.Cluster(shards=1001),
    ],
)
def test_bad_input_is_a_value_error_and_changes_nothing(wrong):
    cluster = redlet.Cluster()
    with pytest.raises(ValueError):
        wrong(cluster)
    assert redlet.Client(engine=cluster.shards[0].primary).set("b", 1)


@pytest.mark.parametrize("command", ["CLUSTER BUMPEPOCH", "CLUSTER RESET"])
def test_what_is_not_there_is_refused(command):
    with pytest.raises(redis.ResponseError, match="redlet does not support"):
        redlet.Client(engine=redlet.Cluster().nodes[0]).execute_command(*command.split())


@pytest.mark.parametrize(
    ("use", "advice"),
    [
        (lambda: redis.RedisCluster("any.invalid", 7000), "Cluster"),
        (lambda: asyncio.run(redis.asyncio.RedisCluster("any.invalid", 7000).get("k")), "Cluster"),
        (lambda: redis.Redis("any.invalid").sentinel_masters(), "ReplicaSet"),
        (lambda: redis.Sentinel([("any.invalid", 26379)]).master_for("mymaster").get("k"), "ReplicaSet"),
        (
            lambda: asyncio.run(redis.asyncio.Sentinel([("any.invalid", 26379)]).discover_master("x")),
            "ReplicaSet",
        ),
    ],
)
def test_a_plain_engine_names_what_to_use_instead(use, advice):
    with redlet.patch(), pytest.raises(Exception) as raised:
        use()
    assert f"use redlet.{advice}()." in "".join(raised.value.__notes__)
