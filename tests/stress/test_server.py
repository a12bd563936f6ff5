"""The socket server, with clients that are careless, slow or many."""

import multiprocessing
import socket
from contextlib import ExitStack, suppress

import pytest
import redis
from stress.isolation import MB
from support.waiting import until


@pytest.fixture
def dial(redlet_server):
    with ExitStack() as sockets:

        def dial(request=b""):
            remote = sockets.enter_context(socket.create_connection(("127.0.0.1", redlet_server.port)))
            remote.sendall(request)
            return remote

        yield dial


def read(remote, size=None):
    """That many bytes, or all until the server closes the connection."""
    data = bytearray()
    with suppress(ConnectionResetError):
        while len(data) != size and (more := remote.recv(min(size - len(data), MB) if size else MB)):
            data += more
    return data


def test_it_listens_on_loopback_alone(redlet_server, dial):
    # Linux shows the address in hexadecimal, last byte first, and 0A for a listening socket.
    with open("/proc/net/tcp") as table:
        listening = [row[1] for row in map(str.split, table) if row[3] == "0A"]
    port = f":{redlet_server.port:04X}"
    assert [address for address in listening if address.endswith(port)] == ["0100007F" + port]


def test_no_command_reads_or_writes_a_file(redlet_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "script.lua"
    script.write_text("return 'read'")
    with redis.Redis.from_url(redlet_server.url) as r:
        for command in (
            *(["CONFIG", "SET", name, "chosen"] for name in ("dir", "dbfilename", "logfile", "aclfile")),
            *(
                ["EVAL", f"return {call}(ARGV[1])", 0, str(script)]
                for call in ("dofile", "loadfile", "io.open")
            ),
            ["MODULE", "LOAD", str(script)],
            ["DEBUG", "RELOAD"],
            ["CONFIG", "REWRITE"],
            ["ACL", "SAVE"],
        ):
            with pytest.raises(redis.ResponseError):
                r.execute_command(*command)
        for command in ("SAVE", "BGSAVE", "BGREWRITEAOF", "CONFIG SET appendonly yes"):
            with suppress(redis.ResponseError):
                r.execute_command(command)
    assert list(tmp_path.iterdir()) == [script]


@pytest.mark.parametrize(
    "start", [b"POST / HTTP/1.1", b"GET / HTTP/1.1", b"OPTIONS * HTTP/1.0", b"post", b"Host: localhost"]
)
def test_nothing_in_an_http_request_runs(dial, redlet_client, start):
    reply = read(dial(start + b"\r\nSET header 1\r\nHost: localhost\r\n\r\nSET body 1\r\n"))
    assert (reply, redlet_client.keys()) == (b"-ERR Protocol error: this is not an HTTP server\r\n", [])


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (b"*x\r\n", b"invalid multibulk length"),
        (b"*2147483648\r\n", b"invalid multibulk length"),
        (b"*2147483647\r\n*1\r\n", b"expected '$', got '*'"),
        (b"*1\r\n$-1\r\n", b"invalid bulk length"),
        (b"*1\r\n$536870913\r\n", b"invalid bulk length"),
        (b'GET "k\r\n', b"unbalanced quotes in request"),
        (b"x" * 65_537, b"too big inline request"),
        (b"*" + b"1" * 65_536, b"too big mbulk count string"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_request_costs_only_its_connection(dial, malformed, cause):
    other = dial(b"MULTI\r\n")
    assert read(dial(b"INCR n\r\n" + malformed)) == b":1\r\n-ERR Protocol error: " + cause + b"\r\n"
    other.sendall(b"INCR n\r\nEXEC\r\nQUIT\r\n")
    assert read(other) == b"+OK\r\n+QUEUED\r\n*1\r\n:2\r\n+OK\r\n"


@pytest.mark.redlet(config={"requirepass": "secret"})
def test_a_stranger_cannot_make_it_buffer_much(dial):
    assert read(dial(b"*11\r\n")) == b"-ERR Protocol error: unauthenticated multibulk length\r\n"
    assert read(dial(b"*1\r\n$16385\r\n")) == b"-ERR Protocol error: unauthenticated bulk length\r\n"


@pytest.mark.parametrize("ending", ["half-close", "QUIT"])
def test_a_pipeline_written_before_any_reading_gets_every_reply(dial, redlet_client, ending):
    redlet_client.set("k", bytes(MB))
    remote = dial(b"GET k\r\n" * 50 + b"INCR n\r\n" * 20_000)
    remote.sendall(b"QUIT\r\n") if ending == "QUIT" else remote.shutdown(socket.SHUT_WR)
    assert read(dial(b"PING\r\n"), 7) == b"+PONG\r\n"
    counts = b"".join(b":%d\r\n" % count for count in range(1, 20_001))
    expected = b"$1048576\r\n%b\r\n" % bytes(MB) * 50 + counts + b"+OK\r\n" * (ending == "QUIT")
    reply = read(remote)
    assert (len(reply), reply == expected) == (len(expected), True)


def test_a_client_that_never_reads_is_held_back_and_can_be_killed(dial, redlet_client):
    redlet_client.set("k", bytes(MB))
    remote = dial(b"CLIENT SETNAME deaf\r\n" + b"GET k\r\n" * 10_000)
    until(lambda: redlet_client.info("stats")["keyspace_hits"] >= 32)
    (deaf,) = (client["id"] for client in redlet_client.client_list() if client["name"] == "deaf")
    assert redlet_client.client_kill_filter(_id=deaf) == 1
    # Writing fails only once the server has let go of the socket.
    with pytest.raises(ConnectionError):
        until(lambda: remote.sendall(b"\r\n"))
    assert redlet_client.info("stats")["keyspace_hits"] < 100


def test_a_subscriber_that_reads_keeps_up_with_a_pipelined_publisher(dial):
    subscriber = dial(b"SUBSCRIBE c\r\n")
    read(subscriber, 30)
    dial(b"PUBLISH c m\r\n" * 30_000)
    expected = b"*3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$1\r\nm\r\n" * 30_000
    assert read(subscriber, len(expected)) == expected


def test_a_request_that_trickles_in_holds_nobody_up(dial):
    slow, other = dial(), dial()
    for byte in b"*2\r\n$4\r\nECHO\r\n$2\r\nhi\r\n":
        slow.sendall(bytes([byte]))
        other.sendall(b"PING\r\n")
        assert read(other, 7) == b"+PONG\r\n"
    assert read(slow, 8) == b"$2\r\nhi\r\n"


def test_a_blocked_client_that_goes_away_takes_no_item(dial, redlet_client):
    remote = dial(b"BLPOP queue 0\r\nSET after 1\r\n")
    until(lambda: redlet_client.info()["blocked_clients"] == 1)
    remote.shutdown(socket.SHUT_WR)
    assert read(remote) == b""
    redlet_client.rpush("queue", "item")
    assert redlet_client.keys() == [b"queue"]


@pytest.mark.redlet(config={"client-query-buffer-limit": MB})
def test_the_query_buffer_limit_stops_a_blocked_client_but_no_pipeline(dial):
    pings = b"PING" + b" " * 1000 + b"\r\n"
    assert read(dial(pings * 3000 + b"QUIT\r\n")) == b"+PONG\r\n" * 3000 + b"+OK\r\n"
    blocked = dial(b"BLPOP never 0\r\n")
    with pytest.raises(ConnectionError):
        until(lambda: blocked.sendall(pings * 100))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_cannot_serve_its_copy_of_an_engine(redlet_engine):
    def serve():
        with pytest.raises(RuntimeError, match="lives in another process"):
            redlet_engine.serve()

    child = multiprocessing.get_context("fork").Process(target=serve)
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.redlet(config={"maxclients": 301})
def test_many_connections_are_served_up_to_maxclients(dial, redlet_client):
    redlet_client.ping()
    waiters = []
    for _ in range(300):
        waiters.append(dial(b"PING\r\nBLPOP q 0\r\n"))
        assert read(waiters[-1], 7) == b"+PONG\r\n"
    assert read(dial()) == b"-ERR max number of clients reached\r\n"
    redlet_client.rpush("q", *range(100, 400))
    assert [int(read(waiter, 20)[-5:]) for waiter in waiters] == list(range(100, 400))
