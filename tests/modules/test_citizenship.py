"""A key of any module's type works with all that a key of Redis's own does."""

import time

import pytest
import redis
from modules.samples import SAMPLES, make, run, words
from support.waiting import until

import redlet
from redlet.cli.syntax import Syntax
from redlet.notebook import changes, keys

RELAY = "return redis.call(unpack(ARGV))"


@pytest.fixture(params=SAMPLES)
def sample(request):
    return SAMPLES[request.param]


@pytest.fixture
def r(connect, sample):
    """A client of a server that holds the sample."""
    client = connect(protocol=2)
    make(client, sample)
    return client


@pytest.fixture
def own(sample):
    """The same, always on redlet."""
    client = redlet.Client(protocol=2)
    make(client, sample)
    return client


def test_it_has_a_type_and_is_no_other(r, sample):
    assert r.type("key") == sample.type.encode()
    assert list(r.scan_iter(_type=sample.type)) == [b"key"]
    with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
        r.get("key")
    r.set("key", "text")
    with pytest.raises(redis.ResponseError, match=r"WRONGTYPE|wrong Redis type|not a TSDB key"):
        run(r, sample.write)
    assert r.get("key") == b"text"


def test_it_is_renamed_moved_and_deleted(r, connect, sample):
    r.rename("key", "other")
    assert r.move("other", 1)
    there = connect(protocol=2, db=1)
    assert run(there, sample.read, "other") == sample.before
    assert there.delete("other") == 1
    assert there.dbsize() == r.dbsize() == 0


def test_a_transaction_sees_its_own_write(r, sample):
    with r.pipeline() as transaction:
        for command in sample.read, sample.write, sample.read:
            run(transaction, command)
        assert transaction.execute()[::2] == [sample.before, sample.after]


def test_a_write_trips_watch_and_a_read_does_not(r, connect, sample):
    def watched_through(command):
        with r.pipeline() as transaction:
            transaction.watch("key")
            run(connect(), command)
            transaction.multi()
            return transaction.ping().execute()

    assert watched_through(sample.read) == [True]
    with pytest.raises(redis.WatchError):
        watched_through(sample.write)


def test_a_script_reads_and_writes_it(r, sample):
    with pytest.raises(redis.ResponseError, match="read-only scripts"):
        r.eval_ro(RELAY, 0, *words(sample.write))
    assert r.eval_ro(RELAY, 0, *words(sample.read)) == sample.before
    r.eval(RELAY, 0, *words(sample.write))
    assert run(r, sample.read) == sample.after


def test_it_keeps_its_deadline_through_a_write_and_then_expires(r, sample):
    r.expire("key", 1000)
    run(r, sample.write)
    assert r.ttl("key") > 900
    r.pexpire("key", 1)
    time.sleep(0.005)
    assert not r.exists("key")
    make(r, sample)
    assert (run(r, sample.read), r.ttl("key")) == (sample.before, -1)


def test_a_copy_is_independent_or_refused(r, sample):
    if sample.copies:
        assert r.copy("key", "copy")
        run(r, sample.write)
        assert run(r, sample.read, "copy") == sample.before
    else:
        with pytest.raises(redis.ResponseError, match="not supported for this module key"):
            r.copy("key", "copy")
        assert not r.exists("copy")


def test_it_is_dumped_and_restored(r, sample):
    r.restore("copy", 0, r.dump("key"))
    assert run(r, sample.read, "copy") == sample.before
    run(r, sample.write, "copy")
    assert [run(r, sample.read, key) for key in ("key", "copy")] == [sample.before, sample.after]


def test_a_payload_that_is_cut_short_is_refused(own):
    payload = own.dump("key")[:-10]
    for length in {*range(min(len(payload), 200)), *range(len(payload))[-50:]}:
        with pytest.raises(redis.ResponseError, match="Bad data format"):
            own.restore("key", 0, payload[:length] + b"\x0e\x00" + bytes(8), replace=True)
    assert own.dump("key")[:-10] == payload


def test_a_write_sends_the_modules_event_if_it_has_one(r, sample):
    r.config_set("notify-keyspace-events", "KA")
    try:
        with r.pubsub() as listener:
            listener.subscribe("__keyspace@0__:key")
            assert listener.get_message(timeout=10)["type"] == "subscribe"
            run(r, sample.write)
            r.delete("key")
            events = [*iter(lambda: listener.get_message(timeout=10)["data"].decode(), "del")]
    finally:
        r.config_set("notify-keyspace-events", "")
    assert events == ([sample.event] if sample.event else [])


def test_acl_rules_know_its_category_and_its_key(r, sample):
    def allows(*rules):
        r.execute_command("ACL SETUSER", "ann", "reset", *rules)
        replies = [r.acl_dryrun("ann", *words(command)) for command in (sample.read, sample.write)]
        r.acl_deluser("ann")
        return [reply == b"OK" for reply in replies]

    assert allows("~key", "+@all") == [True, True]
    assert allows("~other", "+@all") == [False, False]
    assert allows("~key", "+@read") == [sample.category is not None, False]
    if sample.category:
        assert allows("~key", f"+@{sample.category}") == [True, True]
        assert allows("~key", "+@all", f"-@{sample.category}") == [False, False]


def test_past_maxmemory_it_is_read_and_not_written_and_can_be_evicted(r, sample):
    assert r.memory_usage("key") > 50
    r.config_set("maxmemory", 1)
    try:
        with pytest.raises(redis.exceptions.OutOfMemoryError):
            run(r, sample.write)
        assert run(r, sample.read) == sample.before
        r.config_set("maxmemory-policy", "allkeys-lru")
        until(lambda: not r.exists("key"))
    finally:
        r.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")


def test_its_memory_is_counted_and_given_back(sample):
    client = redlet.Client()
    empty = client.info("memory")["used_memory_dataset"]
    make(client, sample)
    run(client, sample.write)
    assert client.info("memory")["used_memory_dataset"] - empty >= client.memory_usage("key") - 100 > 0
    client.delete("key")
    assert client.info("memory")["used_memory_dataset"] - empty < 200


def test_a_snapshot_keeps_it_as_it_was(own, sample):
    snapshot = own.engine.snapshot()
    for engine in own.engine, own.engine, redlet.Engine():
        client = redlet.Client(engine=engine, protocol=2)
        engine.restore(snapshot)
        assert run(client, sample.read) == sample.before
        run(client, sample.write)
        assert run(client, sample.read) == sample.after


def test_a_fault_strikes_its_commands_by_name_and_key(own, sample):
    with own.engine.fail(words(sample.write)[0].lower(), key="k?y", error="BUSY later") as fault:
        assert run(own, sample.read) == sample.before
        with pytest.raises(redis.ResponseError, match="later"):
            run(own, sample.write)
    assert (fault.hits, run(own, sample.read)) == (1, sample.before)


def test_the_race_finder_tries_both_orders_only_on_the_same_key(sample):
    def seen_while_writing(key):
        seen = []

        def set_up(client):
            for each in "key", "other":
                make(client, sample, each)

        redlet.explore(
            lambda client: run(client, sample.write, key),
            lambda client: seen.append(run(client, sample.read)),
            setup=set_up,
            protocol=2,
        )
        return seen

    shared, apart = seen_while_writing("key"), seen_while_writing("other")
    assert {*map(repr, shared)} == {repr(sample.before), repr(sample.after)}
    assert {*map(repr, apart)} == {repr(sample.before)}
    assert len(apart) < len(shared)


def test_the_notebook_shows_it_and_what_changed(own, sample):
    row = repr(keys(own.engine)).splitlines()[-1]
    assert row.split()[:2] == ["key", sample.type]
    assert len(row.split()) > 4
    snapshot = own.engine.snapshot()
    run(own, sample.read)
    assert sample.type not in repr(changes(snapshot))
    run(own, sample.write)
    assert sample.type in repr(changes(snapshot))


def test_the_prompt_hints_at_its_commands(sample):
    syntax = Syntax(redlet.Engine())
    for name, *_ in map(words, [*sample.making, sample.read, sample.write]):
        assert name in syntax.keywords([])
        assert syntax.hint([name.lower()]).startswith("key")
        assert syntax.expects_key([name])
