"""Slots that are moved, dropped and claimed by command. The keys b (slot 3300) and f are in shard 0."""

import os
import subprocess

import pytest
import redis
from support.topologies import Served
from support.waiting import until

import redlet

BAD_SETSLOT = "-ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP"
REFUSED = "-ERR Target instance replied with error: "


def id_of(node):
    return node("CLUSTER MYID").strip('"')


def test_bad_requests_are_refused(cluster):
    node, other, replica = cluster.primary(), cluster.primary(1), cluster.replica()
    assert node("CLUSTER SETSLOT 16384 STABLE") == "-ERR Invalid or out of range slot"
    assert node("CLUSTER SETSLOT 1 STABLE x") == node("CLUSTER SETSLOT 1 NODE") == BAD_SETSLOT
    assert node("CLUSTER SETSLOT 1 NODE x") == "-ERR Unknown node x"
    assert node("CLUSTER SETSLOT 1 MIGRATING x") == "-ERR I don't know about node x"
    assert node("CLUSTER SETSLOT 1 MIGRATING", id_of(replica)) == "-ERR Target node is not a master"
    assert node("CLUSTER SETSLOT 1 IMPORTING x") == "-ERR I'm already the owner of hash slot 1"
    assert other("CLUSTER SETSLOT 1 MIGRATING x") == "-ERR I'm not the owner of hash slot 1"
    assert replica("CLUSTER SETSLOT 1 STABLE") == "-ERR Please use SETSLOT only with masters."
    assert node("CLUSTER DELSLOTS 1 1") == "-ERR Slot 1 specified multiple times"
    assert (
        node("CLUSTER DELSLOTSRANGE 1 2 3")
        == "-ERR wrong number of arguments for 'cluster|delslotsrange' command"
    )
    node("SET b 1")
    assert node("CLUSTER FLUSHSLOTS") == "-ERR DB must be empty to perform CLUSTER FLUSHSLOTS."
    assert node("CLUSTER SETSLOT 3300 NODE", id_of(other)).startswith("-ERR Can't assign hashslot 3300")
    assert node("MIGRATE 127.0.0.1", other.port, "b", 0, 5000) == f"{REFUSED}MOVED 3300 127.0.0.1:{node.port}"
    assert node("GET b") == '"1"'


def test_a_node_that_drops_a_slot_is_down_until_it_claims_it_again(cluster):
    node = cluster.primary()
    node("SET b 1")
    assert node("CLUSTER DELSLOTS 3300") == "+OK"
    try:
        until(lambda: "cluster_state:fail" in node("CLUSTER INFO"))
        assert "cluster_slots_assigned:16383" in node("CLUSTER INFO")
        assert node("CLUSTER DELSLOTS 3300") == "-ERR Slot 3300 is already unassigned"
        assert node("GET b") == "-CLUSTERDOWN Hash slot not served"
        assert node("GET f") == "-CLUSTERDOWN The cluster is down"
        assert cluster.primary(1)("GET b") == f"-MOVED 3300 127.0.0.1:{node.port}"
    finally:
        assert node("CLUSTER ADDSLOTS 3300") == "+OK"
        until(lambda: "cluster_state:ok" in node("CLUSTER INFO"))
    assert node("GET b") == '"1"'


def test_migrate_copies_replaces_and_moves(cluster):
    source, target = cluster.primary(), cluster.primary(1)

    def migrate(*rest):
        return source("MIGRATE 127.0.0.1", target.port, *rest)

    source("SET b 1 EX 1000"), source("RPUSH {b}list x")
    with cluster.migrating(3300, 0, 1):
        assert migrate("{b}missing", 0, 5000) == "+NOKEY"
        assert [migrate("b", 0, 5000, "COPY"), source("GET b")] == ["+OK", '"1"']
        assert migrate("b", 0, 5000) == f"{REFUSED}BUSYKEY Target key name already exists."
        assert migrate("", 0, 5000, "REPLACE", "KEYS", "b", "{b}missing", "{b}list") == "+OK"
        assert source("DBSIZE") == ":0"
    assert target("LRANGE {b}list 0 -1") == '["x"]'
    assert 0 < int(target("TTL b")[1:]) <= 1000


def test_each_end_of_a_migration_is_set_alone_and_a_claim_costs_the_keys_left_behind():
    topology = redlet.Cluster(3, 1)
    with Served(topology) as cluster:
        source, target = cluster.primary(), cluster.primary(1)
        source("SET b 1"), source("CLUSTER SETSLOT 3300 MIGRATING", id_of(target))
        assert source("GET {b}new") == f"-ASK 3300 127.0.0.1:{target.port}"
        assert [target("ASKING"), target("GET {b}new")] == ["+OK", f"-MOVED 3300 127.0.0.1:{source.port}"]
        assert [source("CLUSTER SETSLOT 3300 STABLE"), source("GET {b}new")] == ["+OK", "nil"]
        assert target("CLUSTER SETSLOT 3300 NODE", id_of(target)) == "+OK"
        assert topology.shard_for("b") is topology.shards[1]
        assert [source("DBSIZE"), cluster.replica()("DBSIZE"), target("GET b")] == [":0", ":0", "nil"]


def test_a_snapshot_puts_back_dropped_slots():
    cluster = redlet.Cluster()
    snapshot, node = cluster.snapshot(), redlet.Client(engine=cluster.nodes[0])
    node.execute_command("CLUSTER FLUSHSLOTS")
    with pytest.raises(redis.exceptions.ClusterDownError):
        node.get("b")
    cluster.restore(snapshot)
    assert node.get("b") is None


@pytest.mark.skipif("REDIS_CLI" not in os.environ, reason="needs redis-cli, as in .ci/run")
def test_redis_cli_reshards():
    with Served(redlet.Cluster(3, 1)) as cluster, redis.RedisCluster("127.0.0.1", cluster.server.port) as r:
        keys = [f"key:{number}" for number in range(3000)]
        r.mset_nonatomic(dict.fromkeys(keys, 1))
        source, target = cluster.primary(), cluster.primary(1)
        before = source("DBSIZE")
        options = (
            f"--cluster-from {id_of(source)} --cluster-to {id_of(target)} --cluster-slots 50 --cluster-yes"
        )
        subprocess.check_output(
            [os.environ["REDIS_CLI"], "--cluster", "reshard", f"127.0.0.1:{source.port}", *options.split()]
        )
        assert cluster.topology.shard_for(49) is cluster.topology.shards[1]
        assert source("DBSIZE") != before
        assert r.mget_nonatomic(keys) == [b"1"] * len(keys)


def test_keys_in_a_slot_that_a_node_does_not_serve_are_not_listed(cluster):
    target, replica = cluster.primary(1), cluster.replica(1)

    def listed(node):
        lines = (
            "KEYS *",
            "SCAN 0",
            "RANDOMKEY",
            "CLUSTER GETKEYSINSLOT 3300 9",
            "CLUSTER COUNTKEYSINSLOT 3300",
        )
        return [node(line) for line in lines]

    hidden = ["[]", '["0", []]', "nil", "[]", ":0"]
    target("CLUSTER SETSLOT 3300 IMPORTING", id_of(cluster.primary()))
    try:
        assert [target("ASKING"), target("SET b 1"), target("WAIT 1 0")] == ["+OK", "+OK", ":1"]
        assert [target("KEYS *"), target("RANDOMKEY")] == ['["b"]', '"b"']
        assert (listed(replica), replica("DBSIZE")) == (hidden, ":0")
    finally:
        target("CLUSTER SETSLOT 3300 STABLE")
    assert (listed(target), target("DBSIZE")) == (hidden, ":1")
