"""A brief differential run, and proof that the tester can fail."""

import os
from contextlib import closing
from urllib.parse import urlsplit

import pytest

import redlet
from differential.cluster import ClusterTester
from differential.tester import Tester


@pytest.fixture
def tester_of(real_redis_url):
    with redlet.Engine().serve() as server:
        yield lambda **options: closing(Tester(urlsplit(real_redis_url).port, server.port, **options))


def test_seeded_commands_get_the_same_replies_notifications_and_data(tester_of):
    with tester_of() as tester:
        found = next(tester.run(seed=1, count=30_000), None)
        assert found is None, found
        assert tester.missing == []
        assert tester.errors.total() < tester.sent / 4


@pytest.mark.skipif("REAL_REDIS_CLUSTER_PORT" not in os.environ, reason="needs a real cluster, as in .ci/run")
def test_a_cluster_answers_as_a_real_one_and_its_replicas_keep_up():
    real_port = int(os.environ["REAL_REDIS_CLUSTER_PORT"])
    with (
        redlet.Cluster(replicas=1).serve() as server,
        closing(ClusterTester(real_port, server.port)) as tester,
    ):
        found = next(tester.run(seed=1, count=3000), None)
        assert found is None, found


def test_a_planted_difference_is_found_and_shrunk(tester_of, monkeypatch):
    with tester_of(only=["hash"]) as tester:
        wipe = tester.other.wipe

        def wipe_and_plant():
            wipe()
            tester.other.ask("SET", "planted", "x")

        monkeypatch.setattr(tester.other, "wipe", wipe_and_plant)
        found = next(tester.run(seed=1, count=1000))
    assert found.splitlines()[2:] == ["> KEYS *", "[]", '# got ["planted"]']
