"""The server's own commands, where a reply holds a time, an id or a count that a transcript cannot state."""

import threading

import pytest
import redis
from support.waiting import until


@pytest.fixture
def configure(r):
    """Changes settings, and puts them back afterwards."""
    before = {}

    def configure(**settings):
        for name, value in settings.items():
            before.update({**r.config_get(name.replace("_", "-")), **before})
            r.config_set(name.replace("_", "-"), value)

    yield configure
    for name, value in before.items():
        r.config_set(name, value)


def test_info_counts_calls_errors_hits_and_misses(r):
    r.config_resetstat()
    r.set("k", "v", ex=100)
    r.mget("k", "none", "none")
    for command in ["LPOP", "k"], ["LPOP"]:
        with pytest.raises(redis.ResponseError):
            r.execute_command(*command)
    info = r.info("everything")
    lpop = info["cmdstat_lpop"]
    assert (lpop["calls"], lpop["failed_calls"], lpop["rejected_calls"]) == (1, 1, 1)
    assert (info["errorstat_WRONGTYPE"], info["errorstat_ERR"]) == ({"count": 1}, {"count": 1})
    assert (info["keyspace_hits"], info["keyspace_misses"]) == (1, 2)
    assert (info["db0"]["keys"], info["db0"]["expires"]) == (1, 1)


def test_changes_are_counted_until_a_save(r):
    r.save()
    r.hset("h", mapping={"a": 1, "b": 2})
    r.set("h", 1, nx=True)
    assert r.info("persistence")["rdb_changes_since_last_save"] == 2


def test_a_blocked_client_is_listed_and_can_be_unblocked(r, connect):
    waiter, errors = connect(client_name="waiter"), []

    def wait():
        with pytest.raises(redis.ResponseError) as error:
            waiter.blpop(["q"])
        errors.append(str(error.value))

    thread = threading.Thread(target=wait)
    thread.start()
    until(lambda: r.info("clients")["blocked_clients"] == 1)
    [listed] = [client for client in r.client_list() if client["name"] == "waiter"]
    assert (listed["flags"], listed["cmd"]) == ("b", "blpop")
    assert r.client_unblock(listed["id"], error=True)
    thread.join()
    assert errors == ["UNBLOCKED client unblocked via CLIENT UNBLOCK"]


def test_monitor_shows_a_script_before_its_commands_and_exec_after_its_own(r, connect):
    r.ping()
    with connect().monitor() as monitor:
        r.pipeline().eval("return redis.call('get', 'k')", 0).execute()
        seen = [monitor.next_command() for _ in range(4)]
    assert [(line["command"].split()[0], line["client_type"]) for line in seen] == [
        ("MULTI", "tcp"),
        ("EVAL", "tcp"),
        ("get", "lua"),
        ("EXEC", "tcp"),
    ]


def test_the_slow_log_shortens_long_commands(r, configure):
    configure(slowlog_log_slower_than=0)
    r.rpush("list", "x" * 130, *range(40))
    words = r.slowlog_get(1)[0]["command"]
    assert words.startswith(b"RPUSH list " + b"x" * 128 + b"... (2 more bytes) 0 1")
    assert words.endswith(b" 27 ... (12 more arguments)")


def test_a_refusal_is_logged_once_with_its_count(r, connect):
    r.acl_log_reset()
    r.execute_command("ACL SETUSER", "reader", "on", ">pw", "+@all", "~own:*")
    for _ in range(2):
        with pytest.raises(redis.exceptions.NoPermissionError):
            connect(username="reader", password="pw").get("other")
    r.acl_deluser("reader")
    [entry] = r.acl_log()
    assert (entry["count"], entry["reason"], entry["object"]) == (2, "key", "other")


def test_eviction_keeps_memory_within_maxmemory(r, configure):
    limit = r.info("memory")["used_memory"] + 1_000_000
    configure(maxmemory_policy="allkeys-lru", maxmemory=limit)
    for number in range(300):
        r.set(number, "x" * 10_000)
    assert 30 < r.dbsize() < 110


@pytest.mark.redlet_only
@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu", "allkeys-lrm", "volatile-ttl"])
def test_each_policy_spares_the_keys_that_it_should(redlet_engine, r, policy):
    r.config_set("maxmemory-policy", policy)
    r.config_set("lfu-log-factor", 0)
    for number in range(200):
        r.set(number, "x" * 1000, ex=100)
    redlet_engine.clock.advance(10)
    for number in range(5):
        r.expire(number, 1000)
    r.config_set("maxmemory", r.info("memory")["used_memory"] - 100_000)
    assert r.exists(*range(5)) == 5
    assert r.dbsize() < 120


@pytest.mark.redlet_only
def test_commands_about_disks_write_no_file(r, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert r.save() and r.bgsave() and r.bgrewriteaof() and r.config_set("appendonly", "yes")
    assert r.execute_command("ROLE") == [b"master", 0, []]
    assert list(tmp_path.iterdir()) == []
