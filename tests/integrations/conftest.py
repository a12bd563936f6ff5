import socket

import pytest
import redis

import redlet


@pytest.fixture(autouse=True)
def no_lookups(monkeypatch):
    """If a patch let a connection through, it must still find no server but the test's own."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **options):
        assert host == "127.0.0.1", f"looked up {host}"
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def outside():
    """A server on a socket, in the place of the real Redis that a patch must keep clients from."""
    with redlet.Engine().serve() as server:
        server.data = redlet.Client(engine=server.engine)
        server.data.set("where", "outside")
        yield server


@pytest.fixture
def stock(outside):
    """A stock client that is already connected to `outside`."""
    with redis.Redis("127.0.0.1", outside.port) as client:
        client.ping()
        yield client
