"""What a cluster answers. The keys b and f are in two slots of shard 0, c is in shard 1 and a in shard 2."""

import os
import subprocess
import time

import pytest
import redis
from support.waiting import until

CROSSSLOT = "-CROSSSLOT Keys in request don't hash to the same slot"
TRYAGAIN = "-TRYAGAIN Multiple keys request during rehashing of slot"
NOT_LOCAL = "-ERR Script attempted to access a non local key in a cluster node"
SLOT_OF_B = 3300
# Redis abandons a manual failover after five.
SECONDS_TO_GIVE_UP = 6


def moved(cluster, slot, shard, code="MOVED"):
    return f"-{code} {slot} 127.0.0.1:{cluster.ports(shard)[0]}"


def test_a_node_serves_its_own_slots_and_points_to_the_others(cluster):
    node = cluster.primary()
    assert [node("SET b 1"), node("CLUSTER KEYSLOT b")] == ["+OK", f":{SLOT_OF_B}"]
    assert node("GET a") == node("SPUBLISH a hi") == moved(cluster, 15495, 2)
    assert node("MGET b f") == node("MGET a b") == CROSSSLOT
    assert node("CLUSTER COUNTKEYSINSLOT", SLOT_OF_B) == ":1"
    assert node("CLUSTER GETKEYSINSLOT", SLOT_OF_B, 5) == '["b"]'
    assert node("CLUSTER SLOT-STATS ORDERBY key-count LIMIT 1") == f'[[:{SLOT_OF_B}, ["key-count", :1]]]'
    assert node("SUNSUBSCRIBE a") == '["sunsubscribe", "a", :0]'


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("CLUSTER COUNTKEYSINSLOT 16384", "-ERR Invalid slot"),
        ("CLUSTER GETKEYSINSLOT 1 -1", "-ERR Invalid slot or number of keys"),
        ("CLUSTER REPLICAS x", "-ERR Unknown node x"),
        ("CLUSTER FAILOVER", "-ERR You should send CLUSTER FAILOVER to a replica"),
        ("CLUSTER FAILOVER x", "-ERR syntax error"),
        ("CLUSTER ADDSLOTS 1", "-ERR Slot 1 is already busy"),
        ("CLUSTER ADDSLOTSRANGE 5 1", "-ERR start slot number 5 is greater than end slot number 1"),
        ("CLUSTER SET-CONFIG-EPOCH -1", "-ERR Invalid config epoch specified: -1"),
        ("CLUSTER SLOT-STATS SLOTSRANGE 3 1", "-ERR Start slot number 3 is greater than end slot number 1"),
        ("CLUSTER SLOT-STATS ORDERBY key-count x", "-ERR syntax error"),
        (
            "CLUSTER SLOT-STATS ORDERBY key-count ASC DESC",
            "-ERR Multiple filters of the same type are disallowed.",
        ),
        ("REPLICAOF NO ONE", "-ERR REPLICAOF not allowed in cluster mode."),
        ("COPY {b}1 {b}2 DB 1 DB 0", "-ERR DB index is out of range"),
        ("SORT b STORE STORE {b}1", "-ERR syntax error"),
        ("SELECT 1", "-ERR SELECT is not allowed in cluster mode"),
        ("CONFIG GET cluster-enabled", '["cluster-enabled", "yes"]'),
        ("CONFIG GET databases", '["databases", "1"]'),
    ],
)
def test_replies_that_depend_on_nothing(cluster, command, reply):
    assert cluster.primary()(command) == reply


def test_a_transaction_keeps_to_one_slot(cluster):
    node = cluster.primary()
    assert [node(line) for line in ("MULTI", "GET b", "GET f", "EXEC")][-1] == CROSSSLOT
    assert [node("MULTI"), node("GET a")] == ["+OK", moved(cluster, 15495, 2)]
    assert node("EXEC") == "-EXECABORT Transaction discarded because of previous errors."
    assert [node(line) for line in ("WATCH b", "MULTI", "GET f", "EXEC")][-1] == "[nil]"
    node("WATCH b"), node("SET b 1")
    assert [node(line) for line in ("MULTI", "GET b", "GET f", "EXEC")][-1] == "nil-array"


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("XREAD STREAMS a 0", NOT_LOCAL),
        ("XREAD STREAMS a 0 0", "-ERR Unbalanced 'xread' list of streams"),
        ("XREAD FOO STREAMS a 0", "-ERR syntax error"),
        ("GEORADIUS b 0 0 1 m STORE a STORE {b}1", ":0"),
        ("MSETEX 2 b 1 f 2", ":1"),
    ],
)
def test_in_a_script_some_keys_go_unchecked(cluster, command, reply):
    assert cluster.primary()("EVAL", "return redis.pcall(unpack(ARGV))", 0, *command.split()).startswith(
        reply
    )


def test_a_key_that_a_script_slips_into_another_shards_slot_is_not_listed(cluster):
    node = cluster.primary()
    assert node("EVAL", "return redis.call('msetex', 2, 'b', 1, 'a', 2)", 0) == ":1"
    assert [node("KEYS *"), node("RANDOMKEY")] == ['["b"]', '"b"']


def test_a_script_keeps_to_its_node_and_with_flags_to_its_slot(cluster):
    node, get_f = cluster.primary(), "return redis.pcall('get', 'f')"
    assert node("EVAL", "return redis.pcall('get', 'a')", 1, "b") == NOT_LOCAL
    assert node("EVAL", get_f, 1, "b") == node("EVAL", get_f, 0) == "nil"
    assert node("EVAL", f"#!lua flags=allow-cross-slot-keys\n{get_f}", 1, "b") == "nil"
    refusal = "-ERR Script attempted to access keys that do not hash to the same slot"
    assert node("EVAL", f"#!lua\n{get_f}", 1, "b") == refusal
    assert node("EVAL", f"#!lua\nredis.call('get', 'b') {get_f}", 0) == refusal


def test_a_replica_serves_reads_after_readonly(cluster):
    primary, replica = cluster.primary(), cluster.replica()
    primary("SET b 1"), primary("WAIT 1 0")
    assert replica("GET b") == moved(cluster, SLOT_OF_B, 0)
    assert [replica("READONLY"), replica("GET b")] == ["+OK", '"1"']
    assert replica("SET b 2") == moved(cluster, SLOT_OF_B, 0)
    assert replica("GET a") == moved(cluster, 15495, 2)
    assert replica("FLUSHALL") == "-READONLY You can't write against a read only replica."
    assert [replica("READWRITE"), replica("GET b")] == ["+OK", moved(cluster, SLOT_OF_B, 0)]


def test_messages_reach_every_node_and_shard_messages_their_shard(cluster):
    far, near = cluster.replica(2), cluster.replica(0)
    far("SUBSCRIBE news"), near("SSUBSCRIBE b")
    assert [cluster.primary()("PUBLISH news hi"), cluster.primary()("SPUBLISH b ho")] == [":0", ":0"]
    assert [far.read(), near.read()] == ['["message", "news", "hi"]', '["smessage", "b", "ho"]']


def test_a_migrating_slot_answers_ask_and_tryagain_and_then_has_moved(cluster):
    source, target, waiter, listener = (
        cluster.primary(0),
        cluster.primary(1),
        cluster.primary(),
        cluster.primary(),
    )
    source("SET b 1 EX 100"), listener("SSUBSCRIBE b")
    waiter.send("BLPOP {b}list 0")
    until(lambda: "blocked_clients:1" in source("INFO clients"))
    with cluster.migrating(SLOT_OF_B, 0, 1):
        assert [source("GET b"), source("MGET b {b}new")] == ['"1"', TRYAGAIN]
        assert source("SET {b}new 2") == moved(cluster, SLOT_OF_B, 1, "ASK")
        assert source("EVAL", "return redis.pcall('get', '{b}new')", 1, "b") == NOT_LOCAL
        assert [target("ASKING"), target("SET {b}new 2")] == ["+OK", "+OK"]
        assert target("GET {b}new") == moved(cluster, SLOT_OF_B, 0)
        assert [target("ASKING"), target("MGET b {b}new")] == ["+OK", TRYAGAIN]
        assert [target(line) for line in ("ASKING", "MULTI", "GET {b}new", "EXEC")][-1] == '["2"]'
        assert target("GET {b}new") == moved(cluster, SLOT_OF_B, 0)
        for refused in "NOSUCH", "GET":
            target("ASKING"), target(refused)
            assert target("GET {b}new") == moved(cluster, SLOT_OF_B, 0)
        assert f"[{SLOT_OF_B}->-" in source("CLUSTER NODES")
    assert source("GET b") == waiter.read() == moved(cluster, SLOT_OF_B, 1)
    assert listener.read() == '["sunsubscribe", "b", :0]'
    assert [target("MGET b {b}new"), source("DBSIZE")] == ['["1", "2"]', ":0"]
    assert 0 < int(target("TTL b")[1:]) <= 100


def test_redis_py_finds_every_node(cluster):
    client = redis.RedisCluster("127.0.0.1", cluster.ports(0)[0])
    client.mset_nonatomic({"a": 1, "b": 2, "c": 3})
    assert client.mget_nonatomic("a", "b", "c") == [b"1", b"2", b"3"]
    assert (len(client.get_primaries()), len(client.get_replicas())) == (3, 3)
    assert client.cluster_info()["cluster_state"] == "ok"
    assert int(client.cluster_info()["cluster_slot_migration_active_tasks"]) == 0
    assert len(client.cluster_shards()) == 3
    assert sum("master" in node["flags"] for node in client.cluster_nodes().values()) == 3
    client.close()


@pytest.mark.skipif("REDIS_CLI" not in os.environ, reason="needs redis-cli, as in .ci/run")
def test_redis_cli_finds_the_cluster_in_order(cluster):
    command = [os.environ["REDIS_CLI"], "--cluster", "check", f"127.0.0.1:{cluster.ports(0)[0]}"]
    assert "All 16384 slots covered" in subprocess.check_output(command, text=True)


def swap(cluster, old, new):
    """A real cluster drops the request if gossip lags, and undoes it if that replica has just had a turn."""
    assert new("CLUSTER FAILOVER") == "+OK"
    asked_at = time.monotonic()
    while not (cluster.ports(2) == [new.port, old.port] and "slave" in old("ROLE")):
        time.sleep(0.01)
        if time.monotonic() - asked_at > SECONDS_TO_GIVE_UP:
            new("CLUSTER FAILOVER")
            asked_at = time.monotonic()


def test_cluster_failover_swaps_a_primary_and_its_replica(cluster):
    primary, replica = cluster.primary(2), cluster.replica(2)
    primary("SET a 1")
    for old, new in (primary, replica), (replica, primary):
        until(lambda old=old: old("WAIT 1 100") == ":1")
        swap(cluster, old, new)
        assert [new("GET a"), old("GET a")] == ['"1"', f"-MOVED 15495 127.0.0.1:{new.port}"]
