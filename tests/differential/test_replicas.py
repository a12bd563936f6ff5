"""After each of the tester's cases, a replica holds what its primary holds. It needs no real server.

`REPLICATED_COMMANDS=300000 pytest --timeout 0` runs it at length.
"""

import os
from contextlib import closing

import pytest

import redlet
from differential.cluster import unlike
from differential.draw import Draw
from differential.tester import Tester

COUNT = int(os.environ.get("REPLICATED_COMMANDS", "2000"))
DATABASES = ["0", "1", "2", "15"]


@pytest.fixture
def served():
    """The group, a tester for its primary, and the ports of that and of its replica."""
    group = redlet.ReplicaSet()
    group.clock.freeze()
    with group.serve() as server, closing(Tester(server.port, server.port)) as tester:
        yield group, tester, *server.ports[:2]


def test_after_any_generated_case_and_as_time_passes_a_replica_equals_its_primary(served):
    group, tester, primary, replica = served
    sent = number = 0
    while sent < COUNT:
        number += 1
        draw = Draw(f"replicas/{number}", tester.catalog, tester.payloads)
        case = tester.build_case(draw)
        sent += len(case.steps)
        if number % 4:
            tester.play(tester.real, case)
        else:
            with group.lagging():
                tester.play(tester.real, case)
        assert unlike(replica, primary, DATABASES) == [], f"case {number}"
        group.clock.advance(draw.choice([150, 10_000, 1_000_000]))
        assert unlike(replica, primary, DATABASES) == [], f"case {number}, later"


def test_a_replica_that_lacks_a_write_is_noticed(served):
    group, tester, primary, replica = served
    with group.lagging():
        tester.real.ask("SELECT", "15"), tester.real.ask("JSON.SET", "k", "$", "1")
        assert unlike(replica, primary, DATABASES) == ["k in 15"]
