"""Stock clients that reach the nodes of a topology without a patch."""

from __future__ import annotations

from typing import Any

import redis
import redis.asyncio

from redlet.client import cluster_path
from redlet.client.connection import AsyncConnection, Connection
from redlet.topology import Cluster, Topology

_WHERE = ("host", "port", "unix_socket_path", "ssl")


def without_address(options: dict[str, Any]) -> dict[str, Any]:
    """In a marker these mean nothing, and they must not lead a test away from its servers."""
    return {name: value for name, value in options.items() if not name.startswith(_WHERE)}


def _to_nodes(topology: Topology, base: type) -> type:
    """A class of connection that goes where its address would lead under `patch`."""

    class ToNode(base):  # type: ignore[misc]
        engine = topology._engine_at("")

        def _connect(self) -> Any:
            self.engine = topology._engine_at(f"{self.host}:{self.port}")
            return super()._connect()

    return ToNode


def client_of(topology: Topology, *, is_async: bool = False, **options: Any) -> Any:
    """A `RedisCluster` for a cluster, and for a replica set a `Redis` that follows its primary."""
    package: Any = redis.asyncio if is_async else redis
    kind = _to_nodes(topology, AsyncConnection if is_async else Connection)
    options = without_address(options)
    if not isinstance(topology, Cluster):
        single = options.pop("single_connection_client", False)
        model = package.Redis(**options)
        model.auto_close_connection_pool, model.connection_pool.connection_class = False, kind
        client = package.Redis(connection_pool=model.connection_pool, single_connection_client=single)
        client.auto_close_connection_pool = True
    else:
        cluster_path.install()
        client = cluster_client(package, f"redis://{topology.nodes[0].address}", kind, options)
    client.engine = topology
    return client


def cluster_client(package: Any, url: str, kind: type, options: dict[str, Any]) -> Any:
    """A `RedisCluster` of `redis` or `redis.asyncio`, with connections of this kind."""
    if package is redis:
        return package.RedisCluster.from_url(url, connection_class=kind, **options)
    client = package.RedisCluster.from_url(url, **options)
    client.connection_kwargs["connection_class"] = kind
    for node in client.nodes_manager.startup_nodes.values():
        node.connection_class = kind
    return client
