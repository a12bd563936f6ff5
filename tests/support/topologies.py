"""A served topology and a real one behind the same few methods. Nodes are known by their loopback ports."""

from contextlib import ExitStack, closing, contextmanager

import redis
from differential.wire import Connection, show

from support.waiting import until


class Node:
    """A connection whose replies come as a transcript spells them."""

    def __init__(self, port):
        self.port, self.connection = port, Connection(port)

    def __call__(self, line, *more):
        self.send(line, *more)
        return self.read()

    def send(self, line, *more):
        self.connection.send([*line.split(), *map(str, more)])

    def read(self):
        return show(self.connection.read())


class Deployment(ExitStack):
    def connect(self, port):
        node = Node(port)
        self.enter_context(closing(node.connection))
        return node

    def client(self, port):
        return self.enter_context(redis.Redis(port=port, host="127.0.0.1", decode_responses=True))

    def primary(self, shard=0):
        return self.connect(self.ports(shard)[0])

    def replica(self, shard=0):
        return self.connect(self.ports(shard)[1])


class Served(Deployment):
    def __init__(self, topology):
        super().__init__()
        self.topology, self.shards = topology, getattr(topology, "shards", [topology])
        self.server = self.enter_context(topology.serve())
        self.sentinel_port = self.server.ports[-1]

    def ports(self, shard):
        nodes = [self.shards[shard].primary, *self.shards[shard].replicas]
        return [self.server.ports[self.topology.nodes.index(node)] for node in nodes]

    def migrating(self, slot, source, target):
        return self.topology.migrating(slot, to=self.shards[target])


class Real(Deployment):
    def wipe(self, shards):
        for shard in range(shards):
            primary = self.primary(shard)
            primary("FUNCTION FLUSH"), primary("FLUSHALL")
            until(lambda primary=primary: primary("WAIT 1 100") == ":1")
            for port in self.ports(shard):
                node = self.connect(port)
                node("SCRIPT FLUSH"), node("CONFIG SET min-replicas-to-write 0 notify-keyspace-events", "")


class RealReplicaSet(Real):
    def __init__(self, sentinel_port):
        super().__init__()
        self.sentinel_port, self.sentinel = sentinel_port, self.client(sentinel_port)
        until(lambda: [each["master-link-status"] for each in self.replicas()] == ["ok"])
        self.wipe(1)

    def replicas(self):
        return self.sentinel.sentinel_slaves("mymaster")

    def ports(self, shard):
        return [self.sentinel.sentinel_master("mymaster")["port"], self.replicas()[0]["port"]]


class RealCluster(Real):
    def __init__(self, port):
        super().__init__()
        self.first = self.connect(port).connection
        # A replica is listed once it has had a write.
        for shard in range(3):
            self.primary(shard)("FLUSHALL")
        until(lambda: all(len(self.ports(shard)) == 2 for shard in range(3)))
        self.wipe(3)

    def ports(self, shard):
        ranges = [each.items for each in self.first.call("CLUSTER", "SLOTS").items]
        last = [5460, 10922, 16383][shard]
        return next([node.items[1] for node in nodes] for _, end, *nodes in ranges if end == last)

    @contextmanager
    def migrating(self, slot, source, target):
        self.begin_move(slot, source, target)
        yield
        self.end_move(slot, source, target)
        self.callback(self.end_move, slot, target, source)
        self.callback(self.begin_move, slot, target, source)

    def begin_move(self, slot, source, target):
        source, target = self.primary(source), self.primary(target)
        assert target("CLUSTER SETSLOT", slot, "IMPORTING", source("CLUSTER MYID").strip('"')) == "+OK"
        assert source("CLUSTER SETSLOT", slot, "MIGRATING", target("CLUSTER MYID").strip('"')) == "+OK"

    def end_move(self, slot, source, target):
        source, target = self.primary(source), self.primary(target)
        for key in source.connection.call("CLUSTER", "GETKEYSINSLOT", str(slot), "100").items:
            assert source("MIGRATE 127.0.0.1", target.port, key.decode(), 0, 5000) == "+OK"
        for node in target, source:
            assert node("CLUSTER SETSLOT", slot, "NODE", target("CLUSTER MYID").strip('"')) == "+OK"
        nodes = [self.connect(port).connection for shard in range(3) for port in self.ports(shard)]

        def owners(node):
            return [(each.items[0], each.items[2].items[1]) for each in node.call("CLUSTER", "SLOTS").items]

        until(lambda: all(owners(node) == owners(target.connection) for node in nodes))
