"""Clients and pipelines start with their state in the native module, and get redis-py's attributes on demand.

src/python/fast/client.rs says why. This holds what the sync and asyncio classes have in common.
"""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from redlet import _native
from redlet._fork_locks import making_pool
from redlet.client import modules, private, review, transport
from redlet.client.connection import ToEngine, checked_engine, redirect
from redlet.client.fast_path import FAST_PATH
from redlet.client.waiting import among_greenlets
from redlet.engine import NOT_PICKLABLE, Engine

if TYPE_CHECKING:
    from typing_extensions import Self

# The options with which a client can do without a pool, if their values are plain.
_PLAIN_OPTIONS = frozenset(
    {
        *("host", "port", "db", "protocol", "legacy_responses", "decode_responses", "encoding"),
        *("client_name", "socket_timeout", "socket_connect_timeout"),
    }
)
_PLAIN_VALUES = frozenset({str, int, float, bool, type(None)})

_FAKEREDIS_OPTIONS = {
    "server": "engine=redlet.Engine()",
    "version": 'engine=redlet.Engine(version="7.0")',
    "connected": "`with client.engine.offline():`",
    "server_type": "engine=redlet.Engine()",
    "lua_modules": "nothing, since scripts have Redis's libraries",
}


def _refuse_fakeredis_options(options: dict[str, Any]) -> None:
    for name in _FAKEREDIS_OPTIONS.keys() & options.keys():
        raise TypeError(f"{name}= is fakeredis's: write {_FAKEREDIS_OPTIONS[name]}, or use redlet.fakeredis")


class OnDemand:
    """An attribute that redis-py's `__init__` would have set. Once it is set, the instance's hides this."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        instance._make_attributes()
        if self.name not in vars(instance):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        return vars(instance)[self.name]

    @classmethod
    def provide(cls, owner: type, names: Iterable[str]) -> None:
        for name in set(names) - vars(owner).keys():
            setattr(owner, name, cls(name))


class KeptNatively(OnDemand):
    """An attribute of a pipeline that can be read where it is."""

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is not None and instance._is_native:
            return getattr(instance, "_" + self.name)
        return super().__get__(instance, owner)


class Reviewer:
    """Gives the verdict on the pool and the connection that a client would have."""

    def __init__(self, *model: Any) -> None:
        self._model = model
        self._verdict = review.review_model(*model)

    def verdict(self) -> review.Verdict:
        if not self._verdict.assumptions.hold():
            self._verdict = review.review_model(*self._model)
        return self._verdict._replace(is_intact=False) if among_greenlets() else self._verdict


class Profile(_native.Profile):
    options: dict[str, Any]
    callbacks: dict[str, Any]
    pool: Any
    reviewer: Reviewer


class LazyClient(_native.ClientBase):
    _fast_path = FAST_PATH
    _stock_class: ClassVar[type[Any]]
    _pipeline_class: ClassVar[type[Any]]

    if TYPE_CHECKING:
        connection_pool: Any

    def __init__(self, *args: Any, engine: Engine | None = None, **options: Any) -> None:
        if options and not _FAKEREDIS_OPTIONS.keys().isdisjoint(options):
            _refuse_fakeredis_options(options)
        if args:
            if isinstance(args[0], Engine):
                raise TypeError("the first argument is a host, as in redis.Redis: write engine=engine")
            options = inspect.signature(self._stock_class).bind(*args, **options).arguments
        if pool := options.get("connection_pool"):
            self._start(self._engine_of(pool, engine), None)
            super().__init__(**options)
            return
        is_usual = engine is None or not isinstance(checked_engine(engine), transport.Transport)
        engine = Engine() if engine is None else engine
        if options:
            is_usual &= options.keys() <= _PLAIN_OPTIONS and _PLAIN_VALUES.issuperset(
                map(type, options.values())
            )
        profile = self._profile_for(**options) if is_usual else None
        self._start(engine, profile)
        if profile is None:
            self._init_with_own_pool(engine, options)

    @classmethod
    def from_url(cls, url: str, *args: Any, engine: Engine | None = None, **options: Any) -> Self:
        """Takes the database, credentials and options from a URL. Its host and port mean nothing."""
        _refuse_fakeredis_options(options)
        single = options.pop("single_connection_client", args[0] if args else False)
        model = cls._stock_class.from_url(url, *[False, *args[1:]][: len(args)], **options)
        pool, owns_pool = model.connection_pool, getattr(model, "auto_close_connection_pool", True)
        model.auto_close_connection_pool = False
        redirect(pool, Engine() if engine is None else checked_engine(engine))
        client: Any = cls(connection_pool=pool, single_connection_client=single)
        client.auto_close_connection_pool = owns_pool
        return client  # type: ignore[no-any-return]

    def get_encoder(self) -> Any:
        profile = self._profile
        if isinstance(profile, Profile):
            return profile.pool.get_encoder()
        return super().get_encoder()  # type: ignore[misc]

    def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Any:
        made = super().pipeline(transaction, shard_hint)  # type: ignore[misc]
        if type(made) is not self._pipeline_class._stock_class:
            return made
        pipeline = _native.PipelineBase.__new__(self._pipeline_class)
        vars(pipeline).update(vars(made))
        pipeline._belong_to(self)
        return pipeline

    def __copy__(self) -> Self:
        self._make_attributes()
        twin = type(self).__new__(type(self))
        twin._start(self.engine, None)
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> NoReturn:
        raise TypeError(NOT_PICKLABLE.format("client"))

    def _init_with_own_pool(self, engine: Engine, options: dict[str, Any]) -> None:
        super().__init__(**options)
        redirect(self.connection_pool, engine)

    def _engine_of(self, pool: Any, engine: Engine | None) -> Engine:
        made = pool.connection_class
        if not (isinstance(made, type) and issubclass(made, ToEngine)):
            wanted = "AsyncConnection" if hasattr(self, "aclose") else "Connection"
            raise TypeError(
                f"this pool would not reach a redlet engine: make it with connection_class=redlet.{wanted}"
            )
        found = checked_engine(pool.connection_kwargs.get("engine") or getattr(made, "engine", None))
        if engine not in (None, found):
            raise ValueError("engine is not the engine of connection_pool")
        return found

    @classmethod
    @lru_cache(maxsize=256, typed=True)
    def _profile_for(cls, **options: Any) -> Profile | None:
        """Has redis-py make a client and a connection from these options, and notes what came of it."""
        # redis-py imports more for its first client, and a child forked meanwhile would wait for ever.
        with making_pool:
            model = cls._stock_class(**options)
        try:
            pool = model.connection_pool
            redirect(pool, Engine())
            connection = pool.make_connection()
            transport.check_timeouts(connection)
            private.use_protocols_parser(connection)
            handshake, reviewer = (
                list(private.handshake(connection)),
                Reviewer(cls._stock_class, pool, connection),
            )
            profile = Profile(
                connection.socket_timeout, model.response_callbacks, handshake, reviewer.verdict
            )
        except Exception:
            # A stock client reports such options only when it is first used.
            return None
        OnDemand.provide(next(base for base in cls.__mro__ if "_stock_class" in vars(base)), vars(model))
        profile.options, profile.pool, profile.reviewer = options, pool, reviewer
        profile.callbacks = model.response_callbacks
        return profile

    def _make_attributes(self) -> None:
        with making_pool:
            if not isinstance(profile := self._profile, Profile):
                return
            model = self._stock_class(**profile.options)
            pool = model.connection_pool
            redirect(pool, self.engine)
            for command, callback in (self._callbacks or {}).items():
                if callback is not profile.callbacks.get(command):
                    model.response_callbacks[command] = callback
            for name, value in vars(model).items():
                vars(self).setdefault(name, value)
            model.auto_close_connection_pool = False
            for link in self._hand_over_links():
                transport.attach(connection := pool.make_connection(), link)
                FAST_PATH.adopt(vars(pool), connection, link)

    def _close_without_pool(self) -> bool:
        profile = self._profile
        return isinstance(profile, Profile) and profile.reviewer.verdict().is_intact and self._close_links()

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


modules.provide(LazyClient)


class LazyPipeline(_native.PipelineBase):
    _stock_class: ClassVar[type[Any]]

    if TYPE_CHECKING:
        connection: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_stock_class" in vars(cls):
            KeptNatively.provide(cls, ["watching", "explicit_transaction", "scripts"])
            OnDemand.provide(cls, vars(cls._stock_class(None, {}, True, None)))

    def __copy__(self) -> Self:
        self._make_attributes()
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        if self._client is not None:
            twin._belong_to(self._client)
        return twin

    def _make_attributes(self) -> None:
        client: Any = self._client
        if self._is_native:
            fresh = self._stock_class(
                client.connection_pool, client.response_callbacks, self._transaction, None
            )
            with making_pool:
                self._hand_over_state(vars(fresh).copy())

    def _take_over_guard(self, owner: object) -> Any:
        """Takes on the watch set through the client. If there is a connection already, returns the guard."""
        client: Any = self._client
        guard = client and client._end_guard(owner)
        if guard is None or self.connection is not None:
            return guard
        self.connection, guard.connection = guard.connection, None
        self.watching, guard.watching = guard.watching, False
        return None
