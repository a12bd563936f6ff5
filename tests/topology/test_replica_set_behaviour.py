"""What a primary, its replica and their Sentinel answer."""

import pytest
import redis
from support.waiting import until

READONLY = "-READONLY You can't write against a read only replica."
LIBRARY = "#!lua name=lib\nredis.register_function{function_name='f', callback=function() return 7 end, flags={'no-writes'}}"  # noqa: E501


def test_a_replica_has_the_outcome_of_random_commands_and_the_functions(group):
    primary, replica = group.primary(), group.replica()
    primary("SADD s a b c d e f g h"), primary("SPOP s 4"), primary("XADD x * f v"), primary("SET t 1 EX 100")
    primary("FUNCTION LOAD", LIBRARY)
    assert primary("WAIT 1 0") == ":1"
    for read in "SORT_RO s ALPHA", "XRANGE x - +", "PEXPIRETIME t", "FCALL f 0":
        assert replica(read) == primary(read)
    assert replica("SCARD s") == ":4"


def test_a_replica_refuses_writes_however_they_come(group):
    replica = group.replica()
    assert replica("SET k v") == replica("FLUSHALL") == replica("EVAL", "#!lua\nreturn 1", 0) == READONLY
    assert replica("EVAL", "return redis.pcall('set', 'k', 'v')", 0) == READONLY
    assert replica("EVAL", "return redis.call('get', 'k')", 0) == "nil"
    assert [replica("MULTI"), replica("SET k v")] == ["+OK", READONLY]
    assert replica("EXEC") == "-EXECABORT Transaction discarded because of previous errors."
    assert replica("WAIT 0 0").startswith("-ERR WAIT cannot be used with replica instances.")
    assert replica("FAILOVER") == "-ERR FAILOVER is not valid when server is a replica."


def test_the_script_cache_is_not_replicated(group):
    primary = group.primary()
    sha = primary("SCRIPT LOAD", "return redis.call('set', 'k', 'v')").strip('"')
    assert [primary("EVALSHA", sha, 0), primary("WAIT 1 0")] == ["+OK", ":1"]
    assert group.replica()("SCRIPT EXISTS", sha) == "[:0]"


def test_a_script_can_keep_its_writes_and_messages_from_the_replicas(group):
    primary, listener = group.primary(), group.replica()
    large = "x" * 5000
    primary("SET large", large), listener("SUBSCRIBE news")
    script = """
        redis.set_repl(redis.REPL_AOF)
        redis.call('set', 'local', 1) redis.call('append', 'large', 'y')
        redis.call('publish', 'news', 'local')
        redis.set_repl(redis.REPL_REPLICA)
        redis.call('set', 'shared', 2) redis.call('publish', 'news', 'shared')
        redis.set_repl(redis.REPL_NONE)
    """
    assert [primary("EVAL", script, 0), primary("SET later 3"), primary("WAIT 1 0")] == ["nil", "+OK", ":1"]
    assert group.replica()("MGET local shared later large") == f'[nil, "2", "3", "{large}"]'
    assert listener.read() == '["message", "news", "shared"]'


def test_role_info_and_hello_say_who_is_who(group):
    ports = group.ports(0)
    primary, replica = map(group.client, ports)
    role, _, [listed] = primary.role()
    assert (role, listed[:2]) == ("master", ["127.0.0.1", str(ports[1])])
    assert replica.role()[:4] == ["slave", "127.0.0.1", ports[0], "connected"]
    above, below = primary.info("replication"), replica.info("replication")
    assert (above["connected_slaves"], above["slave0"]["port"], above["slave0"]["state"]) == (
        1,
        ports[1],
        "online",
    )
    assert (below["role"], below["master_port"], below["master_link_status"]) == ("slave", ports[0], "up")
    assert above["master_replid"] == below["master_replid"]
    assert (
        above["repl_backlog_first_byte_offset"] + above["repl_backlog_histlen"] - 1
        == above["master_repl_offset"]
    )
    assert replica.config_get("port", "replicaof") == {
        "port": str(ports[1]),
        "replicaof": f"127.0.0.1 {ports[0]}",
    }
    primary.set("k", "v")
    assert primary.info("replication")["master_repl_offset"] > above["master_repl_offset"]
    assert '"mode", "standalone", "role", "replica"' in group.replica()("HELLO")
    assert group.replica()("REPLICAOF 127.0.0.1", ports[0]) == "+OK Already connected to specified master"


def test_wait_and_min_replicas_count_the_replicas(group):
    primary = group.primary()
    primary("CONFIG SET min-replicas-to-write 1")
    assert [primary("SET k v"), primary("WAIT 1 0"), primary("WAIT 2 10")] == ["+OK", ":1", ":1"]
    primary("CONFIG SET min-replicas-to-write 2")
    assert primary("SET k v") == "-NOREPLICAS Not enough good replicas to write."
    primary("CONFIG SET min-replicas-to-write 0")


def test_wait_in_a_transaction_or_a_script_does_not_wait_for_its_writes(group):
    primary = group.primary()
    assert [primary("SET k 1"), primary("WAIT 1 0")] == ["+OK", ":1"]
    assert [primary(line) for line in ("MULTI", "SET k 2", "WAIT 2 0", "EXEC")][-1] == "[+OK, :1]"
    assert primary("WAIT 1 0") == ":1"
    assert primary("EVAL", "redis.call('set', 'k', 3) return redis.call('wait', 2, 0)", 0) == ":1"


def test_a_replicas_clients_hear_of_its_primarys_messages_and_writes(group):
    primary, listener, reader, watcher = group.primary(), group.replica(), group.replica(), group.replica()
    listener("SUBSCRIBE news"), watcher("WATCH x")
    reader.send("XREAD BLOCK 0 STREAMS x 0")
    assert primary("PUBLISH news hi") == ":0"
    primary("XADD x 1-1 f v")
    assert listener.read() == '["message", "news", "hi"]'
    assert reader.read() == '[["x", [["1-1", ["f", "v"]]]]]'
    assert [watcher("MULTI"), watcher("EXEC")] == ["+OK", "nil-array"]


def test_to_a_replica_an_expiry_is_a_deletion(group):
    listener = group.replica()
    (
        listener("CONFIG SET notify-keyspace-events Egx"),
        listener("SUBSCRIBE __keyevent@0__:del __keyevent@0__:expired"),
    )
    listener.read()
    group.primary()("SET k v PX 20")
    assert listener.read() == '["message", "__keyevent@0__:del", "k"]'


def test_a_sentinel_names_the_nodes_and_holds_no_data(group):
    sentinel, (primary, replica) = group.connect(group.sentinel_port), group.ports(0)
    assert sentinel("SENTINEL GET-MASTER-ADDR-BY-NAME mymaster") == f'["127.0.0.1", "{primary}"]'
    assert sentinel("SENTINEL GET-MASTER-ADDR-BY-NAME other") == "nil-array"
    assert sentinel("SENTINEL MASTER other") == "-ERR No such master with that name"
    assert sentinel("SENTINEL SENTINELS mymaster") == "[]"
    assert sentinel("SENTINEL CKQUORUM mymaster").startswith("+OK 1 usable Sentinels.")
    assert sentinel("ROLE") == '["sentinel", ["mymaster"]]'
    assert sentinel("GET k") == "-ERR unknown command 'GET', with args beginning with: 'k' "
    assert sentinel("PUBLISH a b") == "-ERR Only HELLO messages are accepted by Sentinel instances."
    assert sentinel("HELLO").endswith('"mode", "sentinel", "modules", []]')
    client = redis.Sentinel([("127.0.0.1", group.sentinel_port)])
    assert client.discover_master("mymaster") == ("127.0.0.1", primary)
    assert client.discover_slaves("mymaster") == [("127.0.0.1", replica)]


def test_a_sentinels_failover_is_announced_and_followed(group):
    (old, new), listener, on_old = group.ports(0), group.connect(group.sentinel_port), group.primary()
    on_new = group.replica()
    listener("SUBSCRIBE +switch-master"), on_old("SET k before"), on_old("WAIT 1 0"), on_new("PING")
    until(lambda: group.connect(group.sentinel_port)("SENTINEL FAILOVER mymaster") == "+OK")
    listener.connection.socket.settimeout(60)
    assert listener.read() == f'["message", "+switch-master", "mymaster 127.0.0.1 {old} 127.0.0.1 {new}"]'
    assert on_new("PING") == "closed"
    assert (
        redis.Sentinel([("127.0.0.1", group.sentinel_port)]).master_for("mymaster").getset("k", "after")
        == b"before"
    )
    until(lambda: on_old("PING") == "closed")
    returned = group.client(old)
    until(lambda: returned.get("k") == "after")
    with pytest.raises(redis.ReadOnlyError):
        returned.set("k", "v")
