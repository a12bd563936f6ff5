import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import redis

import redlet


@pytest.fixture
def serve(redlet_command, tmp_path):
    """Starts `redlet serve`, and returns the process and the URL that it says it is ready at."""
    started = []

    def serve(*options):
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [*redlet_command, "serve", *options], stdout=pipe, stderr=pipe, text=True, cwd=tmp_path
        )
        started.append(process)
        return process, process.stdout.readline().split()[-1]

    yield serve
    for process in started:
        process.kill()
        process.communicate()


def ending_of(process):
    return process.wait(30), process.stderr.read()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_with_a_client_blocked(serve, stop, tmp_path):
    process, url = serve("--port", "0")
    assert url.startswith("redis://127.0.0.1:")
    with redis.Redis.from_url(url) as r:
        assert r.set("k", "v")
        r.connection_pool.make_connection().send_command("BLPOP", "queue", 0)
        process.send_signal(stop)
        assert ending_of(process) == (0, "")
    assert list(tmp_path.iterdir()) == []


def test_sigterm_ends_it_during_an_endless_script(serve):
    process, url = serve("--port", "0", "--config", "busy-reply-threshold=10")
    with redis.Redis.from_url(url) as r:
        assert r.ping()
        looping = r.connection_pool.make_connection()
        looping.send_command("EVAL", "redis.call('set', 'k', 1) while true do end", 0)
        with pytest.raises(redis.ResponseError, match="BUSY"):
            while True:
                r.get("k")
        process.terminate()
        assert ending_of(process) == (0, "")


def test_shutdown_ends_it(serve):
    process, url = serve("--port", "0")
    connection = redis.ConnectionPool.from_url(url).make_connection()
    connection.send_command("SHUTDOWN")
    assert ending_of(process) == (0, "")


def test_it_takes_a_password_a_dump_and_the_engines_options(serve, tmp_path):
    saved = redlet.Client(engine=redlet.Engine(version="7.2"))
    saved.set("k", "from the dump")
    saved.engine.save(tmp_path / "dump.rdb")
    _, url = serve(
        *("--port", "0", "--requirepass", "secret", "--load", "dump.rdb"),
        *("--redis-version", "7.2", "--cluster-rules", "--config", "maxmemory=10mb"),
    )
    with redis.Redis.from_url(url) as stranger, pytest.raises(redis.AuthenticationError):
        stranger.get("k")
    with redis.Redis.from_url(url, password="secret", decode_responses=True) as r:
        assert r.get("k") == "from the dump"
        assert r.info()["redis_version"].startswith("7.2")
        assert r.config_get("maxmemory") == {"maxmemory": "10485760"}
        with pytest.raises(redis.ResponseError, match="same slot"):
            r.mget("a", "b")


def test_a_unix_socket_opens_no_port_and_goes_with_the_server(serve):
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "s")
        process, url = serve("--unixsocket", str(path))
        assert url == f"unix://{path}"
        with redis.Redis.from_url(url) as r:
            assert r.ping()
        process.terminate()
        assert ending_of(process) == (0, "")
        assert not path.exists()


def test_a_scripts_log_goes_to_standard_error(serve):
    process, url = serve("--port", "0")
    with redis.Redis.from_url(url) as r:
        r.eval("redis.log(redis.LOG_WARNING, 'low stock')", 0)
    assert process.stderr.readline() == "redlet: low stock\n"


def test_a_busy_port_gets_one_line(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, out, error = run("serve", "--port", str(port))
    assert (code, out) == (1, "")
    assert error.startswith(f"redlet: cannot listen on 127.0.0.1:{port}: Address already in use")
    assert error.count("\n") == 1


@pytest.mark.parametrize("password", [[], ["--requirepass", ""]])
def test_an_outside_address_needs_a_password(monkeypatch, capsys, password):
    from redlet import _native, cli

    # Should the guard ever fail, this keeps the test from opening a port.
    monkeypatch.setattr(_native, "Server", lambda *args: pytest.fail(f"it would listen on {args[1]}"))
    monkeypatch.setattr(signal, "signal", lambda *args: None)
    assert cli.main(["serve", "--port", "0", "--bind", "0.0.0.0", *password]) == 2
    assert capsys.readouterr().err == (
        "redlet: 0.0.0.0 can be reached from other machines, so give --requirepass to serve on it\n"
    )
