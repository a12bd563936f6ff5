"""What transcripts cannot state about scripts and functions."""

import hashlib

import pytest
import redis

import redlet


def sha(script):
    return hashlib.sha1(script.encode()).hexdigest()


def library(name, function, value):
    return f"#!lua name={name}\nredis.register_function('{function}', function() return {value} end)"


def test_eval_keeps_the_500_scripts_used_last_and_script_load_keeps_all(r):
    loaded, used, unused = "return 'loaded'", "return 'used'", "return 'unused'"
    evicted = r.info("stats")["evicted_scripts"]
    r.script_load(loaded)
    r.eval(used, 0)
    r.eval(unused, 0)
    r.evalsha(sha(used), 0)
    for number in range(499):
        assert r.eval(f"return {number}", 0) == number
    assert r.script_exists(sha(loaded), sha(used), sha(unused)) == [True, True, False]
    assert r.info("memory")["number_of_cached_scripts"] == 501
    assert r.info("stats")["evicted_scripts"] == evicted + 1
    assert r.eval(unused, 0) == b"unused"


def test_memory_stays_flat_over_many_distinct_scripts_and_libraries(r):
    for number in range(5000):
        r.eval(f"return '{number:01000}'", 0)
        r.function_load(library("lib", "f", f"'{number:01000}'"), replace=True)
    assert r.info("memory")["used_memory_vm_total"] < 4 << 20


def test_an_error_from_a_command_is_counted_once(r):
    r.config_resetstat()
    for script in [
        "return redis.call('incrby', 'k', 'x')",
        "return redis.pcall('incrby', 'k', 'x')",
        "error('x')",
    ]:
        with pytest.raises(redis.ResponseError):
            r.eval(script, 0)
    assert r.info("errorstats") == {"errorstat_ERR": {"count": 3}}


@pytest.fixture
def payload(r):
    """A dump of the libraries `a` and `b`, whose functions `f` and `g` return 1. The server has none."""
    r.function_load(library("a", "f", 1))
    r.function_load(library("b", "g", 1))
    dumped = r.function_dump()
    r.function_flush()
    return dumped


@pytest.mark.parametrize(("policy", "libraries"), [("APPEND", 3), ("REPLACE", 3), ("FLUSH", 2)])
def test_restore_adds_the_dumped_libraries(r, payload, policy, libraries):
    r.function_load(library("c", "h", 2))
    r.function_restore(payload, policy)
    assert (r.fcall("f", 0), r.fcall("g", 0), len(r.function_list())) == (1, 1, libraries)


def test_restore_replaces_a_library_only_when_told_to(r, payload):
    r.function_load(library("b", "f", 2))
    with pytest.raises(redis.ResponseError, match=r"^Library b already exists$"):
        r.function_restore(payload)
    assert (r.fcall("f", 0), len(r.function_list())) == (2, 1)
    r.function_restore(payload, "REPLACE")
    assert r.fcall("f", 0) == 1


def test_a_restore_that_meets_another_librarys_function_changes_nothing(r, payload):
    r.function_load(library("a", "f", 2))
    r.function_load(library("c", "g", 2))
    with pytest.raises(redis.ResponseError, match=r"^Function g already exists$"):
        r.function_restore(payload, "REPLACE")
    assert (r.fcall("f", 0), r.fcall("g", 0)) == (2, 2)


@pytest.mark.redlet_only
def test_a_script_sees_the_engines_version():
    r = redlet.Client(engine=redlet.Engine(version="7.2"))
    assert r.eval("return {redis.REDIS_VERSION, redis.REDIS_VERSION_NUM}", 0) == [b"7.2.0", 0x070200]


@pytest.mark.redlet_only
def test_engines_share_nothing_that_a_script_can_change():
    script = """local seen = {math.random(1e9), cjson.encode(1 / 3), collectgarbage('setpause', 150)}
        cjson.encode_number_precision(2) return seen"""
    assert redlet.Client().eval(script, 0) == redlet.Client().eval(script, 0)


@pytest.mark.redlet_only
def test_log_goes_to_pythons_logging(r, caplog):
    r.eval("redis.log(redis.LOG_WARNING, 'took', 3, 'tries')", 0)
    assert [(record.levelname, record.getMessage()) for record in caplog.records] == [
        ("WARNING", "took 3 tries")
    ]


@pytest.mark.redlet_only
def test_a_long_log_message_is_cut(r, caplog):
    r.eval("redis.log(redis.LOG_WARNING, ('x'):rep(1e6))", 0)
    assert caplog.messages == ["x" * 16384]


def test_time_stands_still_in_a_script_a_function_and_a_transaction(r):
    slow = "local start = os.clock() while os.clock() - start < 0.005 do end return redis.call('time')"
    first, last = r.eval(f"return {{redis.call('time'), (function() {slow} end)()}}", 0)
    assert first == last
    r.function_load(f"#!lua name=clock\nredis.register_function('slow', function() {slow} end)")
    first, in_script, in_function, last = r.pipeline().time().eval(slow, 0).fcall("slow", 0).time().execute()
    assert first == tuple(map(int, in_script)) == tuple(map(int, in_function)) == last
    assert r.time() > last
