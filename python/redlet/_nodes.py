"""What replica sets and clusters have in common: their nodes, and the controls and sockets of them all."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

from redlet import _faults, _native
from redlet._block import Block
from redlet._displayed import Displayed
from redlet.controls import Clock, Fault, Log, Snapshot
from redlet.engine import NOT_PICKLABLE, Engine, Server

_numbers = itertools.count(1)


class Node(Engine):
    """An engine in a replica set or a cluster."""

    address: str
    """Its "host:port" under `redlet.patch`. No socket has it."""

    _network: Network
    _index: int

    @property
    def clock(self) -> Clock:
        return Clock(self._network.nodes[0])

    def restore(self, snapshot: Snapshot) -> None:
        raise ValueError("a node cannot be restored alone: restore its ReplicaSet or its Cluster")

    def __repr__(self) -> str:
        return f"<redlet.Engine {self.version} at {self.address}>"


class Network:
    """All the nodes that know of each other."""

    def __init__(self, nodes: list[Node], shards: int | None, service: str) -> None:
        host = f"redlet-{next(_numbers)}.invalid"
        self.nodes = nodes
        self.core = _native.Topology(nodes, host, shards, service)
        for index, (node, port) in enumerate(zip(nodes, self.core.ports(), strict=True)):
            node._network, node._index, node.address = self, index, f"{host}:{port}"
        self.by_address = {node.address: node for node in nodes}

    def shard(self, number: int) -> list[Node]:
        """The primary, then the replicas."""
        return [self.nodes[index] for index in self.core.nodes_of(number)]


class TopologySnapshot(Displayed):
    """The data of each shard, and the owner of each slot, at one moment."""

    def __init__(self, parts: list[Snapshot], owners: _native.Owners, kind: type) -> None:
        self.parts, self._owners, self._kind = parts, owners, kind

    @property
    def keys(self) -> int:
        return sum(part.keys for part in self.parts)

    def __repr__(self) -> str:
        return f"<redlet.Snapshot of {self.keys} keys>"


class _Recordings:
    """Those of several nodes, read as one."""

    def __init__(self, parts: list[_native.Recording], last: int | None) -> None:
        self._parts, self._last = parts, last
        self._places: list[tuple[int, int, int]] = []
        self._total = 0

    def _merged(self) -> list[tuple[int, int, int]]:
        total = sum(len(part) + part.dropped for part in self._parts)
        if total != self._total:
            places = sorted(
                (serial, number, index)
                for number, part in enumerate(self._parts)
                for index, serial in enumerate(part.serials())
            )
            self._places, self._total = places[-(self._last or total) :], total
        return self._places

    def __len__(self) -> int:
        return len(self._merged())

    @property
    def dropped(self) -> int:
        kept = len(self)
        return self._total - kept

    def entry(self, index: int) -> tuple[tuple[bytes, ...], int, int, str | None]:
        _, number, place = self._merged()[index]
        return self._parts[number].entry(place)


class Topology(Displayed):
    """The controls of an engine, for several at once."""

    _network: Network
    _shard_numbers: Sequence[int]

    def _engine_at(self, address: str) -> Engine:
        return self._network.by_address.get(address) or self._primaries()[0]

    def _engines(self) -> list[Node]:
        return self._network.nodes

    def _primaries(self) -> list[Node]:
        return [self._network.shard(number)[0] for number in self._shard_numbers]

    def _setting(self, name: str) -> str:
        return self._primaries()[0]._setting(name)

    def _requires_password(self) -> bool:
        return all(node._requires_password() for node in self._servers())

    @property
    def nodes(self) -> list[Node]:
        """The primaries and replicas, in the order of their ports."""
        nodes = (node for number in self._shard_numbers for node in self._network.shard(number))
        return sorted(nodes, key=lambda node: node._index)

    def _servers(self) -> list[Node]:
        """The nodes, and the Sentinel if there is one."""
        return self.nodes

    @property
    def version(self) -> str:
        return self._network.nodes[0].version

    @property
    def clock(self) -> Clock:
        """The one clock of all nodes."""
        return self._network.nodes[0].clock

    def snapshot(self) -> TopologySnapshot:
        """The data as it is now, for `restore`."""
        self._require_settled("snapshot")
        parts = [primary.snapshot() for primary in self._primaries()]
        return TopologySnapshot(parts, self._network.core.owners(), type(self))

    def restore(self, snapshot: TopologySnapshot) -> None:
        """Puts the data and the slots back. The primaries stay those that they are."""
        if not isinstance(snapshot, TopologySnapshot):
            raise TypeError(f"restore takes what snapshot() returned, not {type(snapshot).__name__}")
        primaries = self._primaries()
        is_whole = len(primaries) == self._network.core.shards()
        owners = self._network.core.owners()
        if (snapshot._kind, len(snapshot.parts)) != (type(self), len(primaries)) or (
            not is_whole and snapshot._owners != owners
        ):
            raise ValueError("the snapshot is of other shards than these")
        self._require_settled("restore")
        for part, primary in zip(snapshot.parts, primaries, strict=True):
            part._restore_to(primary)
        if is_whole:
            self._network.core.set_owners(primaries[0], snapshot._owners)

    def _require_settled(self, action: str) -> None:
        if self._network.core.is_migrating(None):
            raise ValueError(f"cannot {action} while a slot is migrating")

    def fail(
        self,
        *commands: str,
        key: str | bytes | None = None,
        error: type[Exception] | str | None = None,
        skip: int = 0,
        times: int | None = None,
        after: bool = False,
    ) -> Block[Fault]:
        """As `Engine.fail`. `skip` and `times` count the commands of all nodes together."""
        first, *others = self.nodes
        return first._fail(_faults.plan(commands, key, error, skip, times, after), others)

    def offline(self) -> Block[None]:
        """Drops every connection to any node, and refuses new ones. The data stays."""

        def being_offline() -> Iterator[None]:
            with ExitStack() as stack:
                for node in self._servers():
                    stack.enter_context(node.offline())
                yield

        return Block("offline", being_offline)

    def restart(self, keep_data: bool = True) -> None:
        """Restarts every node, as `Engine.restart` does."""
        for node in self._servers():
            node.restart(keep_data)

    def record(self, *, last: int | None = None) -> Block[Log]:
        """Logs the commands that run on any node, in order. What replicas are sent is no command."""
        _faults.check_count("last", last, least=1)

        def recording() -> Iterator[Log]:
            parts = [_native.Recording(node, last) for node in self.nodes]
            try:
                yield Log(_Recordings(parts, last))
            finally:
                for part in parts:
                    part.stop()

        return Block("record", recording)

    def serve(self, port: int | None = 0, *, bind: str = "127.0.0.1", unix_socket: object = None) -> Servers:
        """Serves the nodes on `port` and the ports after it, or with 0 on any that are free."""
        if len(self._servers()) != len(self._network.nodes):
            raise ValueError("a shard cannot be served alone: serve its cluster")
        if port is None or unix_socket is not None:
            raise ValueError("nodes are known by their ports, so they cannot be served on a Unix socket")
        return Servers(self, port, bind)

    # Frameworks copy their settings, and the copy must reach the same data.
    def __copy__(self) -> Topology:
        return self

    def __deepcopy__(self, memo: object) -> Topology:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(NOT_PICKLABLE.format(type(self).__name__))


class Servers:
    """A server for each node. Their clients are told these addresses, not the made-up ones."""

    unix_socket = None

    def __init__(self, topology: Topology, port: int, bind: str) -> None:
        self.engine, network = topology, topology._network
        if type(port) is not int:
            raise TypeError(f"port must be a whole number, not {port!r}")
        highest = 65536 - len(network.nodes)
        if not 0 <= port <= highest:
            raise ValueError(f"with a port for each node, the first must be from 0 to {highest}, not {port}")
        with ExitStack() as stack:
            self._each = [
                stack.enter_context(node.serve(port and port + node._index, bind=bind))
                for node in network.nodes
            ]
            self.host = self._each[0].host
            self.ports = [server.port or 0 for server in self._each]
            """Those of the nodes, and then that of a replica set's Sentinel."""
            network.core.set_served(network.nodes[0], self.ports, True)
            self._stack = stack.pop_all()
        self._is_open = True

    def _first(self) -> Server:
        return self._each[self.engine._primaries()[0]._index]

    @property
    def port(self) -> int:
        """That of the primary; in a cluster, of the first shard's."""
        return self._first().port or 0

    @property
    def url(self) -> str:
        """That address as `from_url` takes it."""
        return self._first().url

    def close(self) -> None:
        """Closes the connections and ends the threads. The nodes live on."""
        self._stack.close()
        first = self.engine._network.nodes[0]
        if self._is_open and first._is_here:
            self._is_open = False
            first._network.core.set_served(first, self.ports, False)

    def __enter__(self) -> Servers:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<redlet.Server {self.url} and {len(self.ports) - 1} more>"
