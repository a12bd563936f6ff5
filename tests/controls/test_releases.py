"""`version` and `seed`. CI sets REAL_REDIS_RELEASES to the ports of real older servers, as "6.2=7001 ..."."""

import os

import pytest
import redis
from support.replay import Connection, words

import redlet

RELEASES = ["6.2", "7.0", "7.2", "7.4", "8.0", "8.2", "8.4", "8.6", "8.8"]
REAL_PORTS = dict(pair.split("=") for pair in os.environ.get("REAL_REDIS_RELEASES", "").split())
SET_UP = ["FLUSHALL", "SET s v", "ZADD z 1 a", "HSET h f v", "XADD x 1-1 f v", "XGROUP CREATE x g 0"]

# Each is valid from that release on.
FIRST_TAKEN_BY = {
    "6.2": ["GETEX s", "XADD x 9-9 ACKED IDMP", "HSCAN h 0 MATCH NOVALUES", "ZUNION 2 AGGREGATE COUNT"],
    "7.0": [
        "LMPOP 1 l LEFT",
        "FUNCTION LIST",
        "COMMAND LIST FILTERBY PATTERN none",
        "EXPIRE s 10 NX",
        "SET s v NX GET",
        "BITCOUNT s 0 1 BIT",
        "BITPOS s 1 0 1 BYTE",
        "CONFIG GET hz port",
        "CONFIG SET hz 10 timeout 0",
        "INFO cpu server",
        "XADD x MAXLEN ~ 5 7-* f v",
        "XSETID x 9-9 ENTRIESADDED 9",
        "XGROUP CREATE x other 0 ENTRIESREAD 0",
        'EVAL "#!lua\\nreturn 1" 0',
        "GEOSEARCH places FROMLONLAT 0 0 BYRADIUS 1 KM",
    ],
    "7.2": ["ZRANK z a WITHSCORE", "CLIENT SETINFO lib-name x", "WAITAOF 0 0 0"],
    "7.4": ["HTTL h FIELDS 1 f", "HSCAN h 0 NOVALUES", "CLIENT KILL MAXAGE 100000", "XREAD STREAMS x +"],
    "8.0": ["HGETDEL h FIELDS 1 f"],
    "8.2": ["BITOP DIFF d s s", "XTRIM x MAXLEN 5 ACKED", "XADD x DELREF 9-9 f v", "XDELEX x IDS 1 1-1"],
    "8.4": ["SET s w IFEQ v", "DIGEST s", "XREADGROUP GROUP g c CLAIM 10 STREAMS x >"],
    "8.6": ["XADD x IDMPAUTO p * f v", "HOTKEYS GET"],
    "8.8": ["ZUNION 1 z AGGREGATE COUNT", "INCREX n", "ARLEN a"],
}


def refusals(port):
    """Each command's error, or None."""
    connection, found = Connection(port), {}
    for command in (command for commands in FIRST_TAKEN_BY.values() for command in commands):
        for line in [*SET_UP, command]:
            connection.send(words(line))
            reply = connection.read()
        found[command] = reply.strip() if reply.startswith("-") else None
    connection.close()
    return found


@pytest.mark.parametrize("release", RELEASES)
def test_a_release_refuses_exactly_what_came_after_it(release):
    with redlet.Engine(version=release).serve() as server:
        refused = {command for command, error in refusals(server.port).items() if error}
    assert refused == {command for since in RELEASES if since > release for command in FIRST_TAKEN_BY[since]}


@pytest.mark.parametrize("release", REAL_PORTS)
def test_a_release_refuses_in_the_words_of_the_real_one(release):
    with redlet.Engine(version=release).serve() as server:
        assert refusals(server.port) == refusals(int(REAL_PORTS[release]))


@pytest.mark.parametrize("release", REAL_PORTS)
def test_a_release_has_the_commands_of_the_real_one(release):
    def names(client):
        listed = {name.lower() for name in client.command()}
        # These builds have no module but vector sets.
        # Redis 6.2 lists its two guards against HTTP but not QUIT, and has STRALGO.
        return {name for name in listed if "." not in name} - {"post", "host:", "quit", "stralgo"}

    with redis.Redis(host="127.0.0.1", port=REAL_PORTS[release], protocol=2) as real:
        assert names(redlet.Client(engine=redlet.Engine(version=release), protocol=2)) == names(real)


def test_info_and_hello_report_the_release():
    r = redlet.Client(engine=redlet.Engine(version="7.2"), protocol=2)
    assert r.info()["redis_version"] == "7.2.0"
    assert r.execute_command("HELLO")[3] == b"7.2.0"


@pytest.mark.parametrize(
    ("options", "cause"), [({"version": "5.0"}, "5.0"), ({"config": {"max-memory": 1}}, "max-memory")]
)
def test_an_unknown_release_or_setting_is_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        redlet.Engine(**options)


def test_a_seed_fixes_every_random_choice():
    def choices(seed):
        r = redlet.Client(engine=redlet.Engine(seed=seed, config={"maxmemory-policy": "allkeys-random"}))
        r.sadd("set", *(f"m{number}" for number in range(1000)))
        r.mset({f"key{number}": "x" * 1000 for number in range(200)})
        drawn = [r.spop("set", 5), r.srandmember("set", 5), r.randomkey()]
        r.config_set("maxmemory", r.info()["used_memory"] - 100_000)
        return drawn, r.keys()

    assert choices(1) == choices(1) != choices(2)
