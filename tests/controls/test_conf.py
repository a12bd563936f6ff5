"""A redis.conf, and the settings that Redis reads only as it starts."""

import os
import shutil
from pathlib import Path

import pytest
import redis

import redlet

CONF = """\
# A cache
maxmemory 100mb
maxmemory-policy "allkeys-lru"

  notify-keyspace-events 'Ex'
save 900 1
save 300 10
client-output-buffer-limit pubsub 1mb 0 0
appendonly yes
dbfilename cache.rdb
dir /no/such/folder
bind 127.0.0.1 -::1
io-threads-do-reads no
lua-time-limit\t100
databases 64
"""
SETTINGS = {
    "maxmemory": "104857600",
    "maxmemory-policy": "allkeys-lru",
    "notify-keyspace-events": "xE",
    "save": "900 1 300 10",
    "dbfilename": "cache.rdb",
    "bind": "127.0.0.1 -::1",
    "busy-reply-threshold": "100",
    "databases": "64",
}


@pytest.fixture
def start(tmp_path):
    """Makes a client of an engine that has read this redis.conf."""

    def start(text, **options):
        (tmp_path / "redis.conf").write_bytes(text.encode() if isinstance(text, str) else text)
        engine = redlet.Engine(config=tmp_path / "redis.conf")
        return redlet.Client(engine=engine, decode_responses=True, **options)

    return start


@pytest.mark.parametrize(
    "text",
    [
        *(CONF, CONF.strip(), "\ufeff" + CONF.replace("\n", "\r\n"), CONF.replace("\n", " \r")),
        *(
            CONF.replace("max", "MAX").replace("mb", "MB").replace("yes", "Yes"),
            b"# caf\xe9\n" + CONF.encode(),
        ),
    ],
)
def test_a_file_gives_the_same_however_it_was_saved(start, text):
    assert start(text).config_get(*SETTINGS) == SETTINGS


def test_an_empty_save_line_forgets_the_earlier_ones(start):
    assert start('save 1 2\nsave ""\nsave 5 6').config_get("save") == {"save": "5 6"}


def test_redis_own_file_is_taken(real_redis_url):
    program = Path(os.environ.get("REDIS_CLI") or shutil.which("redis-cli"))
    r = redlet.Client(engine=redlet.Engine(config=program.parents[1] / "etc/redis.conf"))
    assert r.config_get("bind") == {"bind": "127.0.0.1 -::1"}


def test_includes_are_read_in_their_place_and_in_order(start, tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/1.conf").write_text("timeout 1\nhz 1\nmaxclients 1")
    (tmp_path / "conf.d/2.conf").write_text("hz 2\ninclude ../last.conf")
    (tmp_path / "last.conf").write_text("maxclients 3")
    r = start("hz 9\ninclude conf.d/*.conf\ninclude none/*.conf\ntimeout 4")
    assert r.config_get("timeout", "hz", "maxclients") == {"timeout": "4", "hz": "2", "maxclients": "3"}


def test_a_dict_can_include_a_file_and_override_it(tmp_path):
    (tmp_path / "base.conf").write_text("hz 2\ntimeout 2")
    r = redlet.Client(engine=redlet.Engine(config={"include": tmp_path / "base.conf", b"timeout": b"3"}))
    assert r.config_get("hz", "timeout") == {"hz": "2", "timeout": "3"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("maxmemroy 1gb", "maxmemroy: Redis has no such setting"),
        ("maxmemory lots", "must be a memory value"),
        ("maxmemory 1 gb", "wrong number of arguments"),
        ("maxmemory 1gb # enough", "a comment needs a line of its own"),
        ("maxmemory\xa01gb", r"maxmemory\\u\{a0\}1gb"),
        ("requirepass", "wrong number of arguments"),
        ('requirepass "secret', "unbalanced quotes"),
        ("daemonize maybe", "'yes' or 'no'"),
        ("unixsocketperm 999", "octal"),
        ("databases 0", "between 1 and 16384"),
        ("save 900", "Invalid save parameters"),
        ("rename-command NOSUCH x", "no command NOSUCH"),
        ("rename-command GET set", "a command set already"),
        ("rename-command GET", "wrong number of arguments"),
        ("user app +nosuch", "Unknown command"),
        ("include missing.conf", "cannot read missing.conf"),
        ("include redis.conf", "in a circle"),
        ("aclfile missing.acl", "cannot read missing.acl"),
        ("loadmodule /opt/other.so", "does not have the module"),
        ("cluster-enabled yes", "standalone"),
        ("replicaof primary.invalid 6379", "cannot follow"),
    ],
)
def test_a_bad_line_is_refused_with_its_file_and_number(start, line, cause):
    with pytest.raises(ValueError, match=rf"redis\.conf, line 3: .*{cause}") as caught:
        start(f"hz 5\r\n\r\n{line}\r\n")
    assert "secret" not in str(caught.value)


def test_a_file_that_cannot_be_read_is_refused(start, tmp_path):
    with pytest.raises(ValueError, match="UTF-16"):
        start(CONF.encode("utf-16"))
    with pytest.raises(FileNotFoundError, match=r"missing\.conf"):
        redlet.Engine(config=str(tmp_path / "missing.conf"))
    with pytest.raises(TypeError, match="a dict or the path"):
        redlet.Engine(config=5)


USERS = "user default off\nuser app on >secret ~app:* +@all\nuser reader on nopass ~* +get\n"


@pytest.mark.parametrize("text", [USERS + "requirepass other", "aclfile users.acl"])
def test_users_are_declared(start, tmp_path, text):
    (tmp_path / "users.acl").write_text(USERS)
    app = start(text, username="app", password="secret")
    assert app.acl_users() == ["app", "default", "reader"]
    assert app.acl_getuser("default")["categories"] == ["-@all"]
    with pytest.raises(redis.exceptions.NoPermissionError):
        app.get("other")
    with pytest.raises(redis.AuthenticationError):
        redlet.Client(engine=app.engine, password="other").ping()


def test_a_user_is_declared_once(start):
    with pytest.raises(ValueError, match="line 2: user: app is declared twice"):
        start("user app on\nuser app off")


def test_a_setting_of_start_up_stays_immutable():
    with pytest.raises(redis.ResponseError, match="can't set immutable config"):
        redlet.Client(engine=redlet.Engine(config={"databases": 2})).config_set("databases", 3)


def test_databases_past_the_sixteenth_work_as_the_others(tmp_path):
    engine = redlet.Engine(config={"databases": 64})
    r, last = redlet.Client(engine=engine), redlet.Client(engine=engine, db=63)
    r.set("k", 1, ex=10)
    assert r.move("k", 40) and r.swapdb(40, 63) and last.copy("k", "kept", destination_db=20)
    with pytest.raises(redis.ResponseError, match="out of range"):
        r.select(64)
    snapshot = engine.snapshot()
    engine.save(tmp_path / "dump.rdb")
    engine.clock.advance(11)
    assert r.info("keyspace") == {}
    engine.restore(snapshot)
    assert list(r.info("keyspace")) == ["db20", "db63"]
    loaded = redlet.Engine.load(tmp_path / "dump.rdb", config={"databases": 64})
    assert redlet.Client(engine=loaded, db=63).get("k") == b"1"
    with pytest.raises(ValueError, match="raise its setting `databases`"):
        redlet.Engine.load(tmp_path / "dump.rdb")
    with pytest.raises(ValueError, match="needs 64 databases"):
        redlet.Engine().restore(snapshot)
    loaded.restore(redlet.Engine().snapshot())
    r.flushall()
    assert r.info("keyspace") == redlet.Client(engine=loaded).info("keyspace") == {}


def test_there_can_be_fewer_databases():
    with pytest.raises(redis.ResponseError, match="out of range"):
        redlet.Client(engine=redlet.Engine(config={"databases": 1}), db=1).ping()


@pytest.fixture
def renamed():
    renames = ['KEYS ""', "set Put", "config cfg", "sscan walk", "get old", "old fetch"]
    return redlet.Client(engine=redlet.Engine(config={"rename-command": renames}))


@pytest.mark.parametrize("words", ["KEYS *", "SET k v", "CONFIG GET hz", "GET k", "old k"])
def test_a_name_that_was_taken_away_is_unknown(renamed, words):
    name, *rest = words.split()
    with pytest.raises(redis.ResponseError, match=f"unknown command '{name}', with args beginning"):
        renamed.execute_command(name, *rest)
    with pytest.raises(redis.ResponseError, match="Unknown Redis command called from script"):
        renamed.eval("redis.call(unpack(ARGV))", 0, name, *rest)
    with pytest.raises(redis.ResponseError, match="unknown command"):
        renamed.pipeline().execute_command(name, *rest).execute()


def test_a_new_name_works_wherever_a_command_is_named(renamed):
    send = renamed.execute_command
    assert renamed.pipeline().execute_command("PUT", "k", 1).execute() == [b"OK"]
    assert renamed.eval("return {redis.call('fetch', 'k'), redis.acl_check_cmd('put', 1, 1)}", 0) == [b"1", 1]
    assert send("walk", "none", 0) == [b"0", []]
    assert send("cfg", "set", "hz", 5) == b"OK"
    assert renamed.command_getkeys("put", "a", "b") == ["a"]
    assert renamed.command_count() == redlet.Client().command_count() - 1
    assert list(send("COMMAND", "INFO", "put")) == ["set"]
    with pytest.raises(redis.ResponseError, match="for 'set' command"):
        send("put", "k")
    renamed.client_pause(20)
    assert send("put", "k", 2) == b"OK"
