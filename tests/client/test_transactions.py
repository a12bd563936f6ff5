"""The fast path runs a transaction without queueing it. Nothing may tell that from the wire."""

import contextlib
import sys

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

import redlet


class OnTheWire(redlet.Connection):
    def send_packed_command(self, *args, **options):
        return super().send_packed_command(*args, **options)


def sending(*commands):
    """Sends them on the connection that the transaction will have."""

    def send(engine, r):
        for command in commands:
            r.execute_command(*command.split())

    return send


def from_another(*commands):
    return lambda engine, r: sending(*commands)(engine, redlet.Client(engine=engine))


def failing(*args, **options):
    return lambda engine, r: engine.fail(*args, **options)


def logging_out(engine, r):
    r.config_set("requirepass", "secret")
    r.reset()


def as_a_reader(engine, r):
    r.execute_command("ACL SETUSER reader on nopass allkeys +@all -@write")
    r.auth("any", "reader")


def losing_a_tracked_key(engine, r):
    r.execute_command("CLIENT TRACKING ON")
    r.set("brief", 1, ex=5), r.get("brief")
    engine.clock.advance(6)


CIRCUMSTANCES = [
    sending(),
    sending("CONFIG SET slowlog-log-slower-than 0"),
    sending("CONFIG SET maxmemory 1"),
    sending("CONFIG SET min-replicas-to-write 1"),
    sending("CONFIG SET client-query-buffer-limit 1mb"),
    sending("MULTI"),
    sending("CLIENT TRACKING ON", "GET k"),
    sending("MONITOR"),
    from_another("ACL SETUSER default -incrby"),
    from_another("CLIENT PAUSE 100000 WRITE"),
    failing("SET"),
    failing("EXEC"),
    failing("SET", after=True),
    logging_out,
    as_a_reader,
    losing_a_tracked_key,
]
QUEUES = [
    ["SET k 1", "INCRBY k 2", "GET k"],
    ["SET k 1", "LPUSH k 2", "SET other 3"],
    ["SET k 1", "GET"],
    ["SET k 1", "NOSUCH"],
    ["SET k 1", "SAVE"],
    ["SET k 1", "DEBUG SLEEP 0"],
    ["SET k 1", "OBJECT NOSUCH k"],
    ["SET k 1", "HGETDEL h FIELDS 1 f"],
    ["SET k 1", "RESET", "SET other 2"],
    ["SELECT 1", "SET k 1", "BLPOP none 0"],
    ["SET k " + "v" * 600_000] * 2,
]


def run(options, circumstance, queue, connection_class):
    """All that the client and an onlooker can learn of a transaction."""
    engine = redlet.Engine(**options)
    onlooker = redlet.Client(engine=engine, protocol=2)
    onlooker.ping()
    pool = redis.ConnectionPool(
        connection_class=connection_class, engine=engine, retry=Retry(NoBackoff(), 0), socket_timeout=0.05
    )
    r = redlet.Client(connection_pool=pool)
    r.client_setname("sender")
    during = circumstance(engine, r) or contextlib.nullcontext()
    pipeline = r.pipeline()
    for command in queue:
        pipeline.execute_command(*command.split())
    with during, engine.record() as recorded:
        try:
            result = pipeline.execute()
        except Exception as error:
            result = type(error), str(error)
    counts = {
        name: {**row, "usec": 0, "usec_per_call": 0} for name, row in onlooker.info("commandstats").items()
    }
    senders = [
        (c.get("tot-cmds"), c["cmd"], c["db"], c["multi"]) for c in onlooker.client_list() if c["name"]
    ]
    slow = [entry["command"] for entry in onlooker.slowlog_get(99) if circumstance is CIRCUMSTANCES[1]]
    return (
        result,
        [str(command) for command in recorded],
        counts,
        senders,
        slow,
        onlooker.info("keyspace").keys(),
    )


@pytest.mark.parametrize("circumstance", CIRCUMSTANCES)
def test_a_transaction_fares_as_on_the_wire_whatever_the_circumstances(circumstance):
    for queue in QUEUES:
        assert run({}, circumstance, queue, redlet.Connection) == run({}, circumstance, queue, OnTheWire)


@pytest.mark.parametrize("options", [{"version": "6.2"}, {"cluster_rules": True}, {"config": "renames"}])
def test_a_transaction_fares_as_on_the_wire_whatever_the_engine(options, tmp_path):
    if "config" in options:
        options = {"config": tmp_path / "redis.conf"}
        options["config"].write_text("rename-command INCRBY ADD\n")
    for queue in QUEUES:
        assert run(options, sending(), queue, redlet.Connection) == run(options, sending(), queue, OnTheWire)


@pytest.mark.parametrize("connection_class", [redlet.Connection, OnTheWire])
def test_those_comparisons_are_of_the_two_routes(connection_class):
    called = set()
    sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_name))
    try:
        result, *_ = run({}, sending(), QUEUES[0], connection_class)
    finally:
        sys.setprofile(None)
    assert result == [True, 3, b"3"]
    assert ("_execute_transaction" in called) == (connection_class is OnTheWire)


def test_every_command_of_a_transaction_is_counted(sync):
    r = sync()
    r.config_resetstat()
    before = int(r.client_info()["tot-cmds"])
    assert r.pipeline().set("k", 1).incr("k").incr("k").execute() == [True, 2, 3]
    assert int(r.client_info()["tot-cmds"]) - before == 6
    calls = {name: row["calls"] for name, row in r.info("commandstats").items()}
    assert [calls[f"cmdstat_{name}"] for name in ("multi", "set", "incrby", "exec")] == [1, 1, 2, 1]
