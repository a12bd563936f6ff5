"""Clients and pipelines start with their state in the native module, and get redis-py's attributes on demand.

src/python/client.rs says why. This holds what the sync and asyncio classes have in common.
"""

from __future__ import annotations

import inspect
import os
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from redlet import _native, _redis_py
from redlet._link import Link, check_timeouts
from redlet.connection import checked_engine
from redlet.engine import NOT_PICKLABLE, Engine

if TYPE_CHECKING:
    from typing_extensions import Self

# The options with which a client can start unopened, if their values are plain.
_PLAIN_OPTIONS = frozenset(
    {
        *("host", "port", "db", "protocol", "legacy_responses", "decode_responses", "encoding"),
        *("client_name", "socket_timeout", "socket_connect_timeout", "health_check_interval"),
    }
)
_PLAIN_VALUES = frozenset({str, int, float, bool, type(None)})

_opening = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_opening.release
    )


class OnDemand:
    """An attribute that redis-py's `__init__` would have set. Once it is set, the instance's hides this."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        instance._open()
        if self.name not in vars(instance):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        return vars(instance)[self.name]

    @classmethod
    def provide(cls, owner: type, names: Iterable[str]) -> None:
        for name in set(names) - vars(owner).keys():
            setattr(owner, name, cls(name))


class KeptNatively(OnDemand):
    """An attribute of a pipeline that can be read without opening it."""

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is not None and instance._unopened:
            return getattr(instance, "_" + self.name)
        return super().__get__(instance, owner)


class Profile(_native.Profile):
    options: dict[str, Any]
    make_encoder: Callable[[], Any]


class OpeningClient(_native.ClientBase):
    _stock_class: ClassVar[type[Any]]
    _connection_class: ClassVar[type[Any]]
    _link_class: ClassVar[type[Link]]
    _pipeline_class: ClassVar[type[Any]]

    if TYPE_CHECKING:
        connection_pool: Any

    def __init__(self, *args: Any, engine: Engine | None = None, **options: Any) -> None:
        if args:
            if isinstance(args[0], Engine):
                raise TypeError("the first argument is a host, as in redis.Redis: write engine=engine")
            named = inspect.signature(self._stock_class).bind(*args, **options)
            options = named.arguments
        if pool := options.get("connection_pool"):
            self._start(self._engine_of(pool, engine), None)
            super().__init__(**options)
            return
        engine = Engine() if engine is None else checked_engine(engine)
        plain = options.keys() <= _PLAIN_OPTIONS and _PLAIN_VALUES.issuperset(map(type, options.values()))
        profile = self._profile_for(**options) if plain and engine._takes_shortcuts else None
        self._start(engine, profile)
        if profile is None:
            self._init_with_own_pool(engine, options)

    @classmethod
    def from_url(cls, url: str, *args: Any, engine: Engine | None = None, **options: Any) -> Self:
        """Takes the database, credentials and options from a URL. Its host and port mean nothing."""
        options.setdefault("connection_class", cls._connection_class)
        options["engine"] = Engine() if engine is None else engine
        client: Self = super().from_url(url, *args, **options)  # type: ignore[misc]
        return client

    def get_encoder(self) -> Any:
        if self._unopened and isinstance(self._profile, Profile):
            return self._profile.make_encoder()
        return super().get_encoder()  # type: ignore[misc]

    def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Any:
        made = super().pipeline(transaction, shard_hint)  # type: ignore[misc]
        if type(made) is not self._pipeline_class._stock_class:
            return made
        pipeline = self._pipeline_class(
            made.connection_pool, made.response_callbacks, transaction, shard_hint
        )
        pipeline._belong_to(self)
        return pipeline

    def __copy__(self) -> Self:
        self._open()
        twin = type(self).__new__(type(self))
        twin._start(self.engine, None)
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> NoReturn:
        raise TypeError(NOT_PICKLABLE.format("client"))

    def _init_with_own_pool(self, engine: Engine, options: dict[str, Any]) -> None:
        super().__init__(**options)
        self._redirect(self.connection_pool, engine)

    @classmethod
    def _redirect(cls, pool: Any, engine: Engine) -> None:
        pool.connection_class = cls._connection_class
        pool.connection_kwargs["engine"] = engine

    def _engine_of(self, pool: Any, engine: Engine | None) -> Engine:
        made = pool.connection_class
        if not (isinstance(made, type) and issubclass(made, self._connection_class)):
            wanted = f"connection_class=redlet.{self._connection_class.__name__}"
            raise TypeError(f"this pool would not reach a redlet engine: make it with {wanted}")
        found = checked_engine(pool.connection_kwargs.get("engine") or getattr(made, "engine", None))
        if engine not in (None, found):
            raise ValueError("engine is not the engine of connection_pool")
        return found

    @classmethod
    @lru_cache(maxsize=256, typed=True)
    def _profile_for(cls, **options: Any) -> Profile | None:
        """Has redis-py make a client and a connection from these options, and notes what came of it."""
        model = cls._stock_class(**options)
        pool = model.connection_pool
        cls._redirect(pool, Engine())
        try:
            connection = pool.make_connection()
            check_timeouts(connection)
        except Exception:
            # A stock client reports such options only when it is first used.
            return None
        if isinstance(connection.health_check_interval, str):
            return None
        decode = _redis_py.shortcut_decoding(connection)
        handshake = list(_redis_py.handshake(connection))
        if decode is None or not all(isinstance(word, str) for command in handshake for word in command):
            return None
        OnDemand.provide(next(base for base in cls.__mro__ if "_stock_class" in vars(base)), vars(model))
        link_args, bypassed = (connection.socket_timeout, decode), (type(pool), cls._connection_class)
        profile = Profile(cls._link_class, link_args, bypassed, model.response_callbacks, handshake)
        profile.options, profile.make_encoder = options, pool.get_encoder
        return profile

    def _open(self) -> None:
        if not isinstance(self._profile, Profile):
            return
        with _opening:
            model = self._stock_class(**self._profile.options)
            pool = model.connection_pool
            self._redirect(pool, self.engine)
            for name, value in vars(model).items():
                vars(self).setdefault(name, value)
            model.auto_close_connection_pool = False
            for link in self._surrender():
                _redis_py.adopt(pool, link)

    def _connection_of(self, link: Link) -> Any:
        """The connection of a link that the native module has taken. From now, Python must release it."""
        if self._unopened:
            self._open()
        with _opening:
            return _redis_py.claim(link)

    def _take_back(self, link: Link) -> None:
        """Returns to the pool a link that was taken before there was one."""
        _redis_py.release(self.connection_pool, self._connection_of(link))

    # WATCH on the client itself is kept in a pipeline for each thread or task, called its guard.

    def _guard_of(self, owner: object) -> Any:
        guards = vars(self).get("_guards")
        if guards is None:
            return None
        self._set_guarded(bool(guards))
        return guards.get(owner)

    def _begin_guard(self, owner: object) -> Any:
        guard = self._guard_of(owner) or self._stock_class.pipeline(self)
        vars(self).setdefault("_guards", weakref.WeakKeyDictionary())[owner] = guard
        self._set_guarded(True)
        return guard

    def _end_guard(self, owner: object) -> Any:
        guard = self._guard_of(owner)
        if guard is not None:
            del vars(self)["_guards"][owner]
            self._guard_of(owner)
        return guard


class OpeningPipeline(_native.PipelineBase):
    _stock_class: ClassVar[type[Any]]

    if TYPE_CHECKING:
        connection: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_stock_class" in vars(cls):
            KeptNatively.provide(cls, ["watching", "explicit_transaction", "scripts"])
            OnDemand.provide(cls, vars(cls._stock_class(None, {}, True, None)))

    def _open(self) -> None:
        client: Any = self._client
        if not self._unopened:
            return
        pool, callbacks = client.connection_pool, client.response_callbacks
        kept = {name: getattr(self, "_" + name) for name in ("watching", "explicit_transaction", "scripts")}

        def fill_in(transaction: bool) -> None:
            for name, value in (vars(self._stock_class(pool, callbacks, transaction, None)) | kept).items():
                vars(self).setdefault(name, value)

        try:
            transaction, stack, link = self._surrender()
            kept.update(command_stack=stack, connection=link and client._connection_of(link))
            fill_in(transaction)
        except BaseException:
            # After Ctrl-C, `reset` must still find its attributes.
            fill_in(True)
            raise

    def _take_over_guard(self, owner: object) -> Any:
        """Takes on the watch set through the client. If there is a connection already, returns the guard."""
        client: Any = self._client
        guard = client and client._end_guard(owner)
        if guard is None or self.connection is not None:
            return guard
        self.connection, guard.connection = guard.connection, None
        self.watching, guard.watching = guard.watching, False
        return None
