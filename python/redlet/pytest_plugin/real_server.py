"""--redlet-url: the same fixtures on a real Redis or Valkey."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import product
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import pytest
import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.retry import Retry

import redlet
from redlet.client.topologies import cluster_client, without_address
from redlet.patching._elsewhere import Elsewhere, exempt, pool_at
from redlet.patching._routes import tcp_address
from redlet.pytest_plugin.backend import Backend, Options, make_engine
from redlet.topology import Cluster, ReplicaSet

_TIMEOUT = 30


class RealServer:
    """The server for the whole run. It is wiped only after a test that found it empty."""

    def __init__(self, url: str, finds_nodes: bool = True) -> None:
        self.url, self.is_shared = url, False
        #: In a cluster, every node by its address.
        self.nodes: dict[str, RealServer] = {}
        try:
            self.address: dict[str, Any] = redis.connection.parse_url(url)  # type: ignore[no-untyped-call]
        except ValueError as error:
            raise pytest.UsageError(f"--redlet-url: {error}") from None
        if self.address.get("db"):
            raise pytest.UsageError(
                "--redlet-url: tests use and wipe every database, so leave out its number"
            )
        pool = pool_at(
            url, protocol=2, decode_responses=True, socket_timeout=_TIMEOUT, retry=Retry(NoBackoff(), 1)
        )
        self._admin: Any = redis.Redis(connection_pool=pool)
        try:
            self.version: str = self._admin.info("server")["redis_version"]
            refusal = self._refusal()
            self._settings = self._if_allowed("CONFIG GET", "*") or {}
            self._users = self._rules_by_user()
            if finds_nodes and not refusal:
                self._find_nodes()
        except (redis.RedisError, TypeError) as error:
            refusal = f"--redlet-url: {error}"
        if refusal:
            self.close()
            raise pytest.UsageError(refusal)

    def _find_nodes(self) -> None:
        if self._admin.info("server").get("redis_mode") != "cluster":
            return
        url = urlsplit(self.url)
        credentials, at, _ = url.netloc.rpartition("@")
        for _, _, *nodes in self._admin.execute_command("CLUSTER", "SLOTS"):
            for host, port, *_ in nodes:
                host = str(host or url.hostname)
                if (address := tcp_address(host, port)) not in self.nodes:
                    place = f"{credentials}{at}{f'[{host}]' if ':' in host else host}:{port}"
                    self.nodes[address] = RealServer(url._replace(netloc=place).geturl(), finds_nodes=False)

    def _each(self) -> list[RealServer]:
        return list(self.nodes.values()) or [self]

    def close(self) -> None:
        for server in self, *self.nodes.values():
            server._admin.connection_pool.disconnect()

    def client_pool(self, kind: Any, options: dict[str, Any]) -> Any:
        """The pool that `kind(**options)` makes. A bare pool has other defaults, such as retries."""
        address = dict(self.address)
        secure = address.pop("connection_class", None) is redis.SSLConnection
        where = {"ssl": secure, "unix_socket_path": address.pop("path", None), **address}
        model = kind(**where | without_address(options))
        model.auto_close_connection_pool = False
        model.connection_pool.connection_class = exempt(model.connection_pool.connection_class)
        return model.connection_pool

    @contextmanager
    def lent_for_test(self, options: Options) -> Iterator[Backend]:
        wanted = options.for_engine
        # A wrong option is an error here too.
        model = make_engine(wanted)
        if isinstance(model, ReplicaSet):
            _skip("a ReplicaSet")
        if isinstance(model, Cluster) != bool(self.nodes) and not self.is_shared:
            kinds = ("one server", "a cluster") if self.nodes else ("a cluster", "one server")
            pytest.skip("needs {}, and --redlet-url is {}".format(*kinds))
        if "version" in wanted and model.version.split(".")[:2] != self.version.split(".")[:2]:
            pytest.skip(f"needs Redis {wanted['version']}, and the server at --redlet-url is {self.version}")
        if wanted.get("modules") is not None:
            self._skip_unless_modules(wanted["modules"])
        if wanted.get("cluster_rules") or wanted.get("seed") is not None:
            _skip("cluster_rules" if wanted.get("cluster_rules") else "seed")
        if not isinstance(config := wanted.get("config") or {}, dict):
            _skip("a redis.conf")
        refusals = (server._refusal() for server in self._each() if not self.is_shared)
        if refusal := next(filter(None, refusals), None):
            pytest.fail(refusal, pytrace=False)
        try:
            for server, (name, value) in product(self._each(), config.items()):
                server._configure(name, ("no", "yes")[value] if isinstance(value, bool) else value)
            with closing(_RealBackend(self, options)) as backend:
                yield backend
        finally:
            for server in self._each():
                server._put_back_settings()
            if not self.is_shared:
                self._wipe()

    @contextmanager
    def lent_for_run(self) -> Iterator[redlet.Engine]:
        """Under --redlet, data stays between tests."""
        self.is_shared = True
        try:
            yield _RealBackend(self, Options([])).engine
        finally:
            self._wipe()

    def _configure(self, name: str, value: Any) -> None:
        try:
            self._admin.config_set(name, value)
        except (redis.ResponseError, redis.DataError):
            # redlet has taken it, so it is one that Redis reads only at start-up, or one of redlet's own.
            _skip(f"the setting {name}")

    def _skip_unless_modules(self, wanted: bool) -> None:
        # Some builds have vector sets and no other module.
        names = [module["name"] for module in self._admin.info("modules").get("modules", [])]
        if "ReJSON" not in names if wanted else names:
            has = ", ".join(names) or "none"
            pytest.skip(
                f"needs {'the' if wanted else 'no'} modules, and the server at --redlet-url has {has}"
            )

    def _refusal(self) -> str | None:
        # A cluster's replica may not have heard of the last wipe yet.
        if (
            self._admin.info("server").get("redis_mode") == "cluster"
            and self._admin.info()["role"] != "master"
        ):
            return None
        keys = sum(database["keys"] for database in self._admin.info("keyspace").values())
        if keys or self._if_allowed("FUNCTION LIST"):
            found = f"{keys} key{'s' * (keys > 1)}" if keys else "functions"
            return f"--redlet-url: the server holds {found}, which the tests would wipe; give an empty one"
        return None

    def _put_back_settings(self) -> None:
        for name, value in (self._if_allowed("CONFIG GET", "*") or {}).items():
            if value != self._settings.get(name, value):
                self._admin.config_set(name, self._settings[name])
        users = self._rules_by_user()
        for user in users.keys() - self._users.keys():
            self._admin.acl_deluser(user)
        for user, rules in self._users.items():
            if users.get(user) != rules:
                self._if_allowed("ACL SETUSER", user, "reset", *rules)

    def _wipe(self) -> None:
        for server in self._each():
            if not self.nodes or server._admin.info("replication")["role"] == "master":
                server._admin.flushall()
                server._if_allowed("FUNCTION FLUSH")
            server._if_allowed("SCRIPT FLUSH")

    def _rules_by_user(self) -> dict[str, list[str]]:
        lines = [line.split() for line in self._if_allowed("ACL LIST") or []]
        return {user: rules for _, user, *rules in lines}

    def _if_allowed(self, *command: str) -> Any:
        """Older releases lack some commands, and hosted servers forbid some, to the tests as well."""
        with suppress(redis.ResponseError):
            return self._admin.execute_command(*command)


def _skip(control: str) -> None:
    pytest.skip(f"needs {control}, which redlet has and the server at --redlet-url does not")


_CONTROLS = {*dir(redlet.Engine), *dir(Cluster)}


class _StandIn(Elsewhere):
    """`redlet_engine` on a real server. Its clients and patches reach that server, and its controls skip."""

    _backend: _RealBackend
    _nodes: dict[str, _StandIn]

    def _engine_at(self, address: str) -> redlet.Engine:
        return self._nodes.get(address, self)

    def _engines(self) -> list[redlet.Engine]:
        return [self, *self._nodes.values()]

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("_") and name not in vars(_StandIn) and name in _CONTROLS:
            _skip(f"engine.{name}")
        return super().__getattribute__(name)

    @property
    def version(self) -> str:
        return self._backend.server.version

    def serve(self, *args: Any, **options: Any) -> Any:
        if any(args) or any(options.values()):
            _skip("engine.serve at a chosen address")
        server = self._backend.server
        path = server.address.get("path")
        host = server.address.get("host", "localhost")
        port = None if path else server.address.get("port", 6379)
        return _Served(engine=self, url=server.url, host=host, port=port, unix_socket=path)

    async def _open_streams(self, connection: Any, any_password: bool) -> Any:
        await self._backend.close_with_loop(connection)
        return await super()._open_streams(connection, any_password)


class _Served(SimpleNamespace):
    def __enter__(self) -> _Served:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """The server is not the test's to stop."""


class _RealBackend(Backend):
    """Its clients are stock redis-py, so that nothing of redlet's is left in what is being confirmed."""

    def __init__(self, server: RealServer, options: Options) -> None:
        engine = _StandIn._at(server.url)
        nodes = {address: _StandIn._at(node.url) for address, node in server.nodes.items()}
        for each in engine, *nodes.values():
            each._backend, each._nodes = self, nodes
        super().__init__(engine, options)
        self.server = server
        self._closers: list[tuple[asyncio.AbstractEventLoop, AsyncGenerator[None, None]]] = []

    def client(self, engine: redlet.Engine) -> Any:
        if self.server.nodes:
            return self._cluster_client(redis, exempt(self._connection_class(redis)))
        return self._stock_client(redis.Redis)

    @contextmanager
    def async_client(self, engine: redlet.Engine) -> Iterator[Any]:
        backend, client = self, None if self.server.nodes else self._stock_client(redis.asyncio.Redis)
        stock = (
            client.connection_pool.connection_class
            if client
            else exempt(self._connection_class(redis.asyncio))
        )

        class Connection(stock):  # type: ignore[valid-type,misc]
            async def connect(self) -> None:
                if not self.is_connected:
                    await backend.close_with_loop(self)
                await super().connect()

        if client:
            client.connection_pool.connection_class = Connection
        yield client or self._cluster_client(redis.asyncio, Connection)

    def _connection_class(self, package: Any) -> Any:
        return package.connection.parse_url(self.server.url).get("connection_class", package.Connection)

    def _cluster_client(self, package: Any, kind: type) -> Any:
        client = cluster_client(package, self.server.url, kind, without_address(self.options))
        client.engine = self.engine
        return client

    async def close_with_loop(self, connection: Any) -> None:
        """A socket must be closed in its loop, which may end before the fixtures do.

        A loop that is ending closes the asynchronous generators that began in it.
        """

        async def closer() -> AsyncGenerator[None, None]:
            try:
                yield
            finally:
                await connection.disconnect()

        self._closers.append((asyncio.get_running_loop(), closer()))
        await anext(self._closers[-1][1])

    def close(self) -> None:
        for loop, closer in self._closers:
            if not loop.is_closed() and not loop.is_running():
                loop.run_until_complete(closer.aclose())

    def _stock_client(self, kind: Any) -> Any:
        options = dict(self.options)
        single = options.pop("single_connection_client", False)
        client = kind(connection_pool=self.server.client_pool(kind, options), single_connection_client=single)
        client.auto_close_connection_pool, client.engine = True, self.engine
        return client
