"""Who is measured: for each interface, how to make a client of redlet and of each peer."""

from __future__ import annotations

import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import burner_redis
import credish
import fakeredis
import redis
import redis.asyncio

import redlet

NAMES = REDLET, FAKEREDIS, BURNER, CREDISH, REDIS = "redlet", "fakeredis", "burner-redis", "credish", "Redis"


@dataclass(frozen=True)
class Peer:
    name: str
    new: Callable[..., Any]
    """Makes a client. Its data is new too, except on a real server."""
    is_async: bool = False
    around: Callable[[], AbstractContextManager[object]] = nullcontext
    crashes_on: str | None = None
    """A row with this in it is not tried."""


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    folder: str

    def client(self, **options: Any) -> redis.Redis:
        return redis.Redis("127.0.0.1", self.port, socket_timeout=60, **options)


@contextmanager
def _serving(*command: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, "--port", str(port)], cwd=folder, stdout=subprocess.DEVNULL) as process,
    ):
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield Server(port, process.pid, folder)
        finally:
            process.terminate()


def real_redis(*options: str) -> AbstractContextManager[Server | None]:
    """A Redis of the benchmark's own, if one is installed."""
    program = shutil.which("redis-server")
    return _serving(program, "--bind", "127.0.0.1", "--save", "", *options) if program else nullcontext()


def redlet_server() -> AbstractContextManager[Server]:
    return _serving(sys.executable, "-m", "redlet", "serve")


@contextmanager
def both_servers() -> Iterator[dict[str, Server]]:
    with redlet_server() as ours, real_redis() as theirs:
        assert theirs, "this section needs redis-server"
        yield {REDLET: ours, REDIS: theirs}


def allow_many_sockets() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 8192), hard))


def _on(server: Server | None, kind: Callable[..., Any], is_async: bool) -> list[Peer]:
    if server is None:
        return []
    return [Peer(REDIS, lambda **options: kind(host="127.0.0.1", port=server.port, **options), is_async)]


def _fake(kind: Callable[..., Any], is_async: bool = False) -> Peer:
    return Peer(FAKEREDIS, lambda **options: kind(server=fakeredis.FakeServer(), **options), is_async)


# burner-redis has only an asyncio client, so it is awaited beside the sync clients too.
_BURNER = Peer(BURNER, burner_redis.BurnerRedis, is_async=True)


def sync_peers(server: Server | None) -> list[Peer]:
    folder = tempfile.TemporaryDirectory()
    return [
        Peer(REDLET, redlet.Client),
        _fake(fakeredis.FakeRedis),
        _BURNER,
        # Its expire() gives up a reference to True that it does not own, which ends the interpreter.
        Peer(
            CREDISH,
            lambda **options: credish.CredishClient(folder.name, "none", **options),
            crashes_on=".expire(",
        ),
        *_on(server, redis.Redis, is_async=False),
    ]


def async_peers(server: Server | None) -> list[Peer]:
    return [
        Peer(REDLET, redlet.AsyncClient, is_async=True),
        _fake(fakeredis.FakeAsyncRedis, is_async=True),
        _BURNER,
        *_on(server, redis.asyncio.Redis, is_async=True),
    ]


def stock_peers(server: Server | None) -> list[Peer]:
    return [peer for peer in sync_peers(server) if peer.name in (REDLET, FAKEREDIS, REDIS)]


def patched_peers(_: Server | None) -> list[Peer]:
    engine = redlet.Engine()

    def new(**options: Any) -> redis.Redis:
        redlet.Client(engine=engine).flushall()
        # Nothing can listen on port 0, so a call that missed the patch would fail.
        return redis.Redis("127.0.0.1", 0, **options)

    return [Peer(REDLET, new, around=lambda: redlet.patch(engine))]
