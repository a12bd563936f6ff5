"""fakeredis's clients and connections, which are redlet's with other options for finding their engine."""

from __future__ import annotations

import inspect
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import redis
import redis.asyncio

from redlet.client import private, transport
from redlet.client.asyncio import AsyncClient
from redlet.client.connection import AsyncConnection, Connection
from redlet.client.sync import Client
from redlet.engine import Engine
from redlet.fakeredis._servers import made_up_host, take_server

if TYPE_CHECKING:
    from typing_extensions import Self


class FindsServer:
    """For a connection. Without `server`, it has the one of its address."""

    engine: Engine

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(zip(("host", "port"), args, strict=False))
        options["engine"] = take_server(options, always_shared=True)
        super().__init__(**options)


def _has_credentials(connection: Any) -> bool:
    """An application may bring those of its real server, and fakeredis lets them in."""
    return bool(connection.username or connection.password or connection.credential_provider)


class SyncFindsServer(FindsServer):
    def _connect(self) -> Any:
        return transport.open_socket(self.engine, self, any_password=_has_credentials(self))


class AsyncFindsServer(FindsServer):
    async def _connect(self) -> None:
        private.set_streams(
            self, *await transport.open_streams(self.engine, self, any_password=_has_credentials(self))
        )


class FakeRedisConnection(SyncFindsServer, Connection):
    pass


class FakeAsyncRedisConnection(AsyncFindsServer, AsyncConnection):
    pass


FakeConnection = FakeRedisConnection
FakeAsyncConnection = FakeAsyncRedisConnection


@cache
def _parameters(init: Any) -> dict[str, Any]:
    """Those after `self`."""
    return dict([*inspect.signature(init).parameters.items()][1:])


class TakesServer:
    """For a client. Without `server` or an address, it has a server of its own."""

    _stock_class: ClassVar[type[Any]]
    _pool_class: ClassVar[Any]
    _connection_class: ClassVar[Any]

    def __init__(self, *args: Any, **options: Any) -> None:
        known = _parameters(self._stock_class.__init__)
        options.update(zip(known, args, strict=False))
        classes = options.get("connection_pool_class"), options.get("connection_class")
        pool = options.get("connection_pool")
        engine = _engine_of(pool) if pool else take_server(options, always_shared=False)
        # As in fakeredis, so that one client can be made from another's `connection_kwargs`.
        options = {name: value for name, value in options.items() if name in known}
        if not pool and any(classes):
            options["connection_pool"] = self._make_pool(engine, options, *classes)
        self._start_on(engine, options)

    def _start_on(self, engine: Engine, options: dict[str, Any]) -> None:
        self._names_host = "host" in options
        super().__init__(engine=engine, **options)  # type: ignore[call-arg]

    def _init_with_own_pool(self, engine: Engine, options: dict[str, Any]) -> None:
        pool = options.get("connection_pool") or self._make_pool(engine, options)
        single = options.get("single_connection_client", False)
        self._stock_class.__init__(self, connection_pool=pool, single_connection_client=single)
        self.auto_close_connection_pool = not options.get("connection_pool")

    def _make_attributes(self) -> None:
        """A client with plain options gets its pool only now."""
        had_pool = "connection_pool" in vars(self)
        super()._make_attributes()  # type: ignore[misc]
        if not had_pool and (pool := vars(self).get("connection_pool")):
            pool.connection_class = self._connection_class
            pool.connection_kwargs |= _leading_to(pool.connection_kwargs["engine"], self._names_host)

    @classmethod
    def _make_pool(
        cls, engine: Engine, options: dict[str, Any], pool_class: Any = None, connection_class: Any = None
    ) -> Any:
        """A pool with the options that a stock client would give its own."""
        model = cls._stock_class(**options | {"single_connection_client": False}).connection_pool
        limit = {"max_connections": options["max_connections"]} if options.get("max_connections") else {}
        return (pool_class or cls._pool_class)(
            connection_class=connection_class or cls._connection_class,
            **model.connection_kwargs | limit | _leading_to(engine, "host" in options),
        )

    @classmethod
    def from_url(cls, url: str, **options: Any) -> Self:
        """Clients of one host and port share their data."""
        own = {"single_connection_client": options.pop("single_connection_client", False)}
        connection_class = options.pop("connection_class", cls._connection_class)
        pool = options.pop("connection_pool_class", cls._pool_class).from_url(url, **options)
        pool.connection_class = connection_class
        client: Any = cls(connection_pool=pool, **own)
        client.auto_close_connection_pool = True
        return client  # type: ignore[no-any-return]


def _leading_to(engine: Engine, names_host: bool) -> dict[str, Any]:
    return {"engine": engine, "server": engine} | ({} if names_host else {"host": made_up_host(engine)})


def _engine_of(pool: Any) -> Engine:
    if not (inspect.isclass(pool.connection_class) and issubclass(pool.connection_class, FindsServer)):
        if engine := pool.connection_kwargs.get("engine"):
            return engine  # type: ignore[no-any-return]
        raise TypeError("this pool would reach a real server: give it one of fakeredis's connection classes")
    engine = pool.connection_kwargs["engine"] = take_server({**pool.connection_kwargs}, always_shared=True)
    return engine


class FakeRedis(TakesServer, Client):  # type: ignore[misc]
    _pool_class = redis.ConnectionPool
    _connection_class = FakeRedisConnection


class FakeAsyncRedis(TakesServer, AsyncClient):  # type: ignore[misc]
    _pool_class = redis.asyncio.ConnectionPool
    _connection_class = FakeAsyncRedisConnection


FakeStrictRedis = FakeRedis
