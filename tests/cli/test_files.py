"""Mass insertion, and the dump that `--save` writes."""

import os
import shutil
import signal
import subprocess
from urllib.parse import urlsplit

import pytest
import redis

import redlet

DONE = "All data transferred. Waiting for the last reply...\nLast reply received from server.\n"


def resp(*commands):
    return b"".join(b"".join(redis.Connection().pack_command(*command)) for command in commands)


SPORT = resp(("SET", "sport", "ping"), ("GET", "sport"))


@pytest.fixture
def saved(tmp_path):
    return lambda **options: redlet.Client(engine=redlet.Engine.load(tmp_path / "out.rdb"), **options)


def test_any_bytes_and_any_number_of_commands_are_inserted(run, saved):
    value = bytes(range(256)) * 1000 + b"\r\nFLUSHALL\r\n"
    data = resp(*(("SET", n, n) for n in range(10_000)), ("SET", "big", value))
    assert run("--pipe", "-n", "2", "--save", "out.rdb", stdin=data) == (
        0,
        f"{DONE}errors: 0, replies: 10001\n",
        "",
    )
    assert (saved(db=2).dbsize(), saved(db=2).get("big")) == (10_001, value)


@pytest.mark.parametrize(
    "data",
    [
        *(SPORT, SPORT[:-2], b"", b"SET a b\r\nINCR a\n\nnosuch x\nGET a", b"SET a b\nMULTI\nINCR a\nEXEC\n"),
        *(b"CLIENT REPLY OFF\nSET a 1\nCLIENT REPLY ON\n", b"BLPOP l 0.01\nBLPOP l 0.01\nPING\n"),
    ],
)
def test_the_output_is_redis_clis(run, real_redis_url, data):
    url, program = urlsplit(real_redis_url), os.environ.get("REDIS_CLI") or shutil.which("redis-cli")
    command = [program, "-h", url.hostname, "-p", str(url.port), "--pipe"]
    theirs = subprocess.run(command, input=data, capture_output=True, timeout=60)
    assert run("--pipe", stdin=data) == (theirs.returncode, theirs.stdout.decode(), theirs.stderr.decode())


def test_inline_commands_saved_on_windows_are_inserted_and_errors_counted(run):
    assert run("--pipe", stdin="\ufeffset a b\r\nincr a\r\n\r\nblpop l 0.01\r\nget a") == (
        1,
        f"{DONE}errors: 1, replies: 4\n",
        "ERR value is not an integer or out of range\n",
    )


@pytest.mark.parametrize(
    ("data", "code", "cause"),
    [
        (SPORT[:-4], 2, "command 2: it is cut short"),
        (SPORT + b"*2\r\n", 2, "command 3: it is cut short"),
        (SPORT + b"*2\r\nGET\r\n", 2, "command 3: ERR Protocol error: expected '$', got 'G'"),
        (b'PING\nSET a "b\n', 2, "command 2: ERR Protocol error: unbalanced quotes"),
        (SPORT.replace(b"\r", b""), 2, "must end in exactly \\r\\n"),
        (SPORT.replace(b"\r", b"\r\r"), 2, "must end in exactly \\r\\n"),
        (b"RPUSH l a\rRPUSH l b\r", 2, "end in a bare \\r"),
        (SPORT.decode().encode("utf-16"), 2, "UTF-16"),
        (b"REDIS0012\xfa\nFLUSHALL\n", 2, "--load"),
        (b"MULTI\nSET a 1\n", 1, "ends inside MULTI"),
        (b"BLPOP l 0\n", 1, "would wait for ever"),
        (b"QUIT\nSET a 1\n", 1, "connection was closed"),
    ],
)
def test_input_that_is_given_up_leaves_an_earlier_dump_alone(run, saved, data, code, cause):
    run("--save", "out.rdb", "SET", "kept", "1")
    result = run("--pipe", "--save", "out.rdb", stdin=data)
    assert result[:2] == (code, "")
    assert cause in result[2] and "out.rdb was not written" in result[2]
    assert saved().keys() == [b"kept"]


@pytest.mark.parametrize(
    ("data", "out", "cause"),
    [
        (SPORT, "", "line 1: this is RESP, for mass insertion; give it to redlet --pipe"),
        (b"\xef\xbb\xbf\n# data\n" + SPORT.replace(b"\r", b""), "", "line 3: this is RESP"),
        (b"ECHO first\n" + SPORT, "first\n", "line 2: this is RESP"),
        (b"REDIS0012\xfa\nPING\n", "", "--load"),
        (b"\x1f\x8b\x08\x00\nPING\n", "", "zero byte"),
    ],
)
def test_without_the_flag_no_value_runs_as_a_command(run, data, out, cause):
    result = run(stdin=data)
    assert result[:2] == (2, out)
    assert cause in result[2]


def test_each_form_saves_what_it_leaves(run, saved, tmp_path):
    (tmp_path / "push.lua").write_text("redis.call('rpush', 'forms', 'script')")
    again = ["--load", "out.rdb", "--save", "out.rdb"]
    assert run("--save", "out.rdb", "RPUSH", "forms", "command")[0] == 0
    assert run(*again, "--eval", "push.lua")[0] == 0
    assert run(*again, stdin='INCR forms\nGET "\nRPUSH forms file\nSHUTDOWN')[0] == 2
    assert saved().lrange("forms", 0, -1) == [b"command", b"script", b"file"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_server_saves_when_it_is_stopped(redlet_command, saved, tmp_path, stop):
    command = [*redlet_command, "serve", "--port", "0", "--save", "out.rdb"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        with redis.Redis.from_url(server.stdout.readline().split()[-1]) as r:
            r.set("k", "v")
        server.send_signal(stop)
        assert server.wait(30) == 0
    assert saved().get("k") == b"v"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing/out.rdb", "No such file"), ("notes.txt", "not a dump"), (".", "not a dump")],
)
def test_a_place_that_cannot_be_saved_to_is_refused_before_anything_runs(run, tmp_path, name, cause):
    (tmp_path / "notes.txt").write_text("mine")
    code, out, error = run("--save", name, "PING")
    assert (code, out, (tmp_path / "notes.txt").read_text()) == (2, "", "mine")
    assert cause in error


def test_shutdown_nosave_does_not_save(run, tmp_path):
    assert run("--save", "out.rdb", stdin="SET k v\nSHUTDOWN NOSAVE")[0] == 0
    assert not (tmp_path / "out.rdb").exists()


def test_any_form_takes_a_redis_conf_and_settings_that_override_it(run, tmp_path):
    (tmp_path / "redis.conf").write_text("databases 64\nhz 2")
    options = ["--config", "hz=3", "--config", "redis.conf", "-n", "40"]
    assert run(*options, "CONFIG", "GET", "hz") == (0, "hz\n3\n", "")


def test_a_server_listens_where_its_file_says(redlet_command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conf")
    (folder / "redis.conf").write_text("port 0\r\nunixsocket r.sock\r\nrequirepass old\r\ndatabases 32\r\n")
    command = [*redlet_command, "serve", "redis.conf", "--requirepass", "new"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            assert "redis://" not in server.stdout.readline()
            with redis.Redis(unix_socket_path=str(folder / "r.sock"), password="new", db=31) as r:
                assert r.ping()
        finally:
            server.terminate()


def test_a_file_that_binds_every_address_without_a_password_gets_loopback(redlet_command, tmp_path):
    (tmp_path / "redis.conf").write_text("bind 0.0.0.0\nprotected-mode no\n")
    command, pipe = [*redlet_command, "serve", "redis.conf", "--port", "0"], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, cwd=tmp_path) as server:
        ready = server.stdout.readline()
        server.terminate()
        assert "redis://127.0.0.1:" in ready and "narrowed to 127.0.0.1" in server.stderr.read()


def test_a_server_with_a_bad_file_does_not_start(run, tmp_path):
    (tmp_path / "redis.conf").write_text("port 0\nhz often\n")
    cause = "redlet: redis.conf, line 2: hz: argument couldn't be parsed into an integer\n"
    assert run("serve", "redis.conf") == (2, "", cause)
