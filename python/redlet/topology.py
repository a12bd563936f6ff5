"""A primary with replicas and a Sentinel, and a cluster of such shards, inside this process."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from redlet import _native
from redlet._block import Block
from redlet._nodes import Network
from redlet._nodes import Node as Node
from redlet._nodes import Servers as Servers
from redlet._nodes import Topology as Topology
from redlet.engine import Engine

#: What a marker, a command line or `explore` may give beside the options of an engine.
OPTIONS = ("shards", "replicas", "service")

Key = str | bytes | bytearray | memoryview

_SLOTS = 16384
# What Redis advises for a cluster.
_MOST_NODES = 1000
_SENTINEL_PORT = 26379


class ReplicaSet(Topology):
    """A primary, its replicas and a Sentinel, which knows the primary as `service`.

    The other options are those of `Engine`. A replica has a write before the writer has its reply.
    """

    def __init__(self, replicas: int = 1, service: str = "mymaster", **options: Any) -> None:
        _check_size(1, replicas)
        if not isinstance(service, str):
            raise TypeError(f"service must be a name, not {service!r}")
        if service.split() != [service]:
            raise ValueError(f"service must be a name without spaces, not {service!r}")
        nodes = [Node(**options) for _ in range(1 + replicas)]
        self.service: str | None = service
        self.sentinel: Node | None = Node(version=options.get("version"), modules=False)
        self._network, self._shard_numbers = Network([*nodes, self.sentinel], None, service), [0]

    @classmethod
    def _shard(cls, network: Network, number: int) -> ReplicaSet:
        shard = cls.__new__(cls)
        shard.service = shard.sentinel = None
        shard._network, shard._shard_numbers = network, [number]
        return shard

    def _engine_at(self, address: str) -> Engine:
        engine = super()._engine_at(address)
        if self.sentinel is None or address in self._network.by_address:
            return engine
        # Whoever knocks at this port wants a Sentinel, which outlives the primary and has no password.
        is_shut = not self._network.core.is_up(self.primary._index) or engine._requires_password()
        return self.sentinel if is_shut and address.endswith(f":{_SENTINEL_PORT}") else engine

    def _servers(self) -> list[Node]:
        return self.nodes if self.sentinel is None else self._network.nodes

    @property
    def primary(self) -> Node:
        return self._primaries()[0]

    @property
    def replicas(self) -> list[Node]:
        """In the order in which they are promoted."""
        return self._network.shard(self._shard_numbers[0])[1:]

    def failover(self, to: Engine | None = None) -> None:
        """Promotes a replica: `to`, or the first that is online. The old primary returns as a replica.

        Clients lose their connections, and the writes that lagging replicas lack are lost.
        """
        core, replicas = self._network.core, self.replicas
        if not replicas:
            raise ValueError("there is no replica to promote: give replicas=1")
        if to is not None and to not in replicas:
            raise ValueError(f"{to!r} is not a replica of this primary")
        online = [node for node in replicas if (to is None or node is to) and core.is_up(node._index)]
        if not online:
            raise ValueError("a replica that is offline cannot be promoted")
        core.failover(self.primary, online[0]._index)

    def lagging(self) -> Block[None]:
        """The replicas get nothing until the block ends. A failover inside it loses those writes."""
        if not self.replicas:
            raise ValueError("there is no replica to lag: give replicas=1")

        def lag() -> Iterator[None]:
            self._network.core.set_lagging(self.primary, True)
            try:
                yield
            finally:
                # A forked child may leave a block that its parent entered.
                if self._network.nodes[0]._is_here:
                    self._network.core.set_lagging(self.primary, False)

        return Block("lagging", lag)

    def __repr__(self) -> str:
        replicas = ", ".join(replica.address for replica in self.replicas) or "no replica"
        return f"<redlet.ReplicaSet {self.primary.address} with {replicas}>"


class Cluster(Topology):
    """A Redis Cluster whose slots are dealt evenly to `shards` primaries, each with `replicas` replicas.

    The other options are those of `Engine`.
    """

    def __init__(self, shards: int = 3, replicas: int = 0, **options: Any) -> None:
        _check_size(shards, replicas)
        options["cluster_rules"] = True
        self._network = Network([Node(**options) for _ in range(shards * (1 + replicas))], shards, "")
        self._shard_numbers = range(shards)
        self._shards = [ReplicaSet._shard(self._network, number) for number in range(shards)]

    @property
    def shards(self) -> list[ReplicaSet]:
        return list(self._shards)

    def shard_for(self, key: Key | int) -> ReplicaSet:
        """The shard that owns a key, or a slot given by its number."""
        return self._shards[self._network.core.owner(_slot(key))]

    def migrating(self, key_or_slot: Key | int, to: ReplicaSet) -> Block[Migration]:
        """Has a slot on its way to another shard. At the end of the block, it and its keys have moved.

        Until then its owner answers ASK for keys that it lacks, and TRYAGAIN if it has only some.
        """
        slot, core = _slot(key_or_slot), self._network.core

        def check() -> None:
            if to not in self._shards:
                raise ValueError(f"{to!r} is not a shard of this cluster")
            if to is self.shard_for(slot):
                raise ValueError(f"slot {slot} belongs to that shard already")
            if core.is_migrating(slot):
                raise ValueError(f"slot {slot} is migrating already")

        def migrate() -> Iterator[Migration]:
            check()
            source = self.shard_for(slot)
            core.begin_migration(source.primary, slot, self._shards.index(to))
            migration = Migration(source, slot)
            try:
                yield migration
            finally:
                migration._finish()

        check()
        return Block("migrating", migrate)

    def __repr__(self) -> str:
        return f"<redlet.Cluster of {len(self._shards)} shards and {len(self._network.nodes)} nodes>"


class Migration:
    """A slot on its way, while its `with` block lasts."""

    def __init__(self, source: ReplicaSet, slot: int) -> None:
        self.slot = slot
        self._source, self._is_over = source, False

    def move(self, *keys: Key) -> None:
        """Moves these keys ahead of the rest, as MIGRATE does."""
        if self._is_over:
            raise ValueError("the migration is over")
        for key in keys:
            if isinstance(key, int) or _slot(key) != self.slot:
                raise ValueError(f"{key!r} is not a key of slot {self.slot}")
        names = [_encoded(key) for key in keys]
        self._source._network.core.migrate_keys(self._source.primary, self.slot, names)

    def _finish(self) -> None:
        network, self._is_over = self._source._network, True
        if network.nodes[0]._is_here:
            network.core.finish_migration(self._source.primary, self.slot)


#: What tests and commands work on.
Target = Engine | Topology


def build(**options: Any) -> Target:
    """What these options ask for: a cluster with `shards`, a replica set with `replicas` or `service`."""
    shape = {name: value for name in OPTIONS if (value := options.pop(name, None)) is not None}
    if "shards" not in shape:
        return ReplicaSet(**shape, **options) if shape else Engine(**options)
    if "service" in shape:
        raise ValueError("a cluster has no Sentinel, so service cannot go with shards")
    return Cluster(**shape, **options)


def _check_size(shards: object, replicas: object) -> None:
    if type(shards) is not int or type(replicas) is not int:
        name, count = ("replicas", replicas) if type(shards) is int else ("shards", shards)
        raise TypeError(f"{name} must be a whole number, not {count!r}")
    if shards < 1:
        raise ValueError(f"shards must be at least 1, not {shards}")
    if replicas < 0:
        raise ValueError(f"replicas must be at least 0, not {replicas}")
    if (nodes := shards * (1 + replicas)) > _MOST_NODES:
        raise ValueError(f"that makes {nodes} nodes, and the most is {_MOST_NODES}")


def _encoded(key: Key) -> bytes:
    return key.encode() if isinstance(key, str) else bytes(key)


def _slot(key_or_slot: object) -> int:
    if isinstance(key_or_slot, Key):
        return _native.slot_of(_encoded(key_or_slot))
    if type(key_or_slot) is not int:
        raise TypeError(f"expected a key or the number of a slot, not {key_or_slot!r}")
    if not 0 <= key_or_slot < _SLOTS:
        raise ValueError(f"a slot is a number from 0 to {_SLOTS - 1}, not {key_or_slot}")
    return key_or_slot
