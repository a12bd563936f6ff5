"""Prints the code of the installed redis-py that the fast path has yet to be compared with.

Read it beside src/python/fast. If they agree, run this again with --accept, with hiredis and without, and
then run tests/client and tests/integrations on that release.
"""

import sys
from pathlib import Path

import redis
import redis.asyncio

import redlet
from redlet.client import cluster_review, compared, modules, private, review


def relied_on():
    own = [
        redlet.Client,
        redlet.Pipeline,
        redlet.Script,
        redlet.AsyncClient,
        redlet.AsyncPipeline,
        redlet.AsyncScript,
    ]
    for cls in own:
        for group in review.relied_on(cls):
            yield from group
    for cls in redlet.Client, redlet.AsyncClient:
        for kind in modules.KINDS:
            yield from kind.relied_on(cls)
    for package in redis, redis.asyncio:
        kinds = package.Connection, package.SSLConnection, package.UnixDomainSocketConnection
        for kind, protocol in ((kind, protocol) for kind in kinds for protocol in (2, 3)):
            pool = package.ConnectionPool(connection_class=kind, protocol=protocol)
            connection = pool.make_connection()
            private.use_protocols_parser(connection)
            for cls in review.classes_of(pool, connection):
                yield from review.members(cls, private.BELOW_A_CLIENT | private.HANDSHAKE)
    yield from relied_on_in_clusters()
    yield from ((shape, callback) for callback, shape in private.callback_shapes().values() if shape)


def relied_on_in_clusters():
    with redlet.patch(redlet.Cluster(1)):
        for module in redis.cluster, redis.asyncio.cluster:
            client = module.RedisCluster("any.invalid", 7000)
            classes = cluster_review.classes_of(module, client)
            yield from cluster_review.relied_on(module, classes)
            yield from cluster_review.relied_on_to_split(module, classes)
    yield from review.members(redis.asyncio.cluster.ClusterNode, private.BELOW_A_CLIENT)


def unknown():
    """The name and the text of each, by its fingerprint."""
    known = set(Path(compared.LIST).read_text().split())
    found = ((name, text) for name, member in relied_on() for text in compared.sources(member) if text)
    return {mark: each for each in found if (mark := compared.fingerprint(*each)) not in known}


if __name__ == "__main__":
    new = unknown()
    print(*(f"# {name}\n{text}\n" for name, text in new.values()), f"{len(new)} functions", sep="\n")
    if "--accept" in sys.argv:
        marks = sorted({*Path(compared.LIST).read_text().split(), *new})
        Path(compared.LIST).write_text(
            "".join(" ".join(marks[n : n + 12]) + "\n" for n in range(0, len(marks), 12))
        )
