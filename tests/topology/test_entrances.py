"""Topologies from the marker, a whole run, a mapping, a child, the command line and a notebook."""

import asyncio
import re
import subprocess
import sys

import pytest
import redis
from support.waiting import run_python

import redlet
from redlet.notebook import changes, keys


def run_pytest(folder, *options):
    command = [sys.executable, "-m", "pytest", "--tb=short", *options]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.mark.redlet(shards=2, replicas=1, decode_responses=True)
def test_with_shards_the_clients_are_cluster_clients(redlet_engine, redlet_client, redlet_async_client):
    async def read():
        async with redlet_async_client as r:
            return await r.get("a"), await r.get("b")

    assert isinstance(redlet_client, redis.RedisCluster)
    redlet_client.set("a", 1), redlet_client.set("b", 2)
    redlet_engine.shard_for("a").failover()
    assert redlet_client.incr("a") == 2
    assert asyncio.run(read()) == ("2", "2")


@pytest.mark.redlet(replicas=1, service="cache")
def test_with_replicas_the_client_follows_the_primary(redlet_client, redlet_patch):
    redlet_client.set("k", 1)
    redlet_patch.failover()
    assert redlet_client.incr("k") == 2
    assert redis.Sentinel([("any.invalid", 26379)]).slave_for("cache").get("k") == b"2"


def test_an_isolated_run_gives_each_test_a_clean_cluster(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest, redis\n"
        "@pytest.mark.parametrize('turn', range(2))\n"
        "def test_it(turn, redlet_session_engine):\n"
        "    assert redis.RedisCluster('any.invalid', 7000).incr('a') == 1\n"
        "    redlet_session_engine.shard_for('a').failover()\n"
        "    redlet_session_engine.clock.advance(5)\n"
    )
    options = ["--redlet-isolate", "--redlet-option", "shards=2", "--redlet-option", "replicas=1"]
    assert "2 passed" in run_pytest(tmp_path, *options)


def test_redlet_url_takes_a_cluster_and_wipes_all_of_it(cluster, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import asyncio, pytest, redis\n"
        "@pytest.mark.redlet(shards=3)\n"
        "@pytest.mark.parametrize('turn', range(2))\n"
        "def test_it(turn, redlet_client, redlet_async_client, redlet_patch):\n"
        "    assert [redlet_client.incr(key) for key in 'abc'] == [1, 1, 1]\n"
        "    assert redis.RedisCluster('any.invalid', 7000).incr('a') == 2\n"
        "    async def read():\n"
        "        return await redlet_async_client.get('a')\n"
        "    assert asyncio.run(read()) == b'2'\n"
        "def test_one_server(redlet_client): ...\n"
    )
    assert "2 passed, 1 skipped" in run_pytest(
        tmp_path, f"--redlet-url=redis://127.0.0.1:{cluster.ports(0)[0]}"
    )


def test_a_mapping_leads_to_every_node_also_from_a_child():
    cluster = redlet.Cluster()
    with redlet.patch({"cache.invalid:7000": cluster}):
        run_python("import redis; redis.RedisCluster('cache.invalid', 7000).set('a', 1)")
        assert redis.RedisCluster("cache.invalid", 7000).incr("a") == 2


@pytest.mark.parametrize(
    ("options", "roles"), [("--shards 2", "master master"), ("--replicas 1", "master slave sentinel")]
)
def test_serve_opens_a_port_for_each_node(options, roles):
    command = [sys.executable, "-m", "redlet", "serve", "--port", "0", *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ports = re.findall(r"\d+", server.stdout.readline().partition("ports")[2])
            assert [redis.Redis(port=int(port)).role()[0].decode() for port in ports] == roles.split()
        finally:
            server.terminate()


def test_a_notebook_shows_each_shard():
    cluster = redlet.Cluster(2)
    snapshot = cluster.snapshot()
    redlet.Client(engine=cluster.shard_for("a").primary).set("a", 1)
    assert re.findall(r"Shard \d: \d key", repr(keys(cluster))) == ["Shard 0: 0 key", "Shard 1: 1 key"]
    assert "Shard 1: Since the snapshot: 1 change" in repr(changes(snapshot))
    assert "Shard 1" in cluster._repr_html_()
