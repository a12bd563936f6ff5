"""CI sets REAL_REDIS_CLUSTER_PORT to the node that holds slots 0 to 5460 of a real cluster."""

import os

import pytest
from support.replay import play

import redlet

# The keys b and f are in different slots of that node, and c is on another.
TRANSCRIPT = """\
> MSET b 1 f 2
-CROSSSLOT Keys in request don't hash to the same slot
> MSET b 1 {b}2 2
+OK
> WATCH b f
-CROSSSLOT Keys in request don't hash to the same slot
> MULTI
+OK
> SET b 2
+QUEUED
> SET f 2
+QUEUED
> EXEC
-CROSSSLOT Keys in request don't hash to the same slot
> GET b
"1"
> EVAL "return 1" 2 b f
-CROSSSLOT Keys in request don't hash to the same slot
> EVAL "return redis.call('get', '{b}2')" 1 b
"2"
> EVAL "return redis.pcall('get', 'c')" 1 b
-ERR Script attempted to access a non local key in a cluster node
> EVAL "return redis.pcall('get', 'c')" 0
-ERR Script attempted to access a non local key in a cluster node
> EVAL "return redis.pcall('mget', 'b', 'f')" 0
-ERR Command 'mget' in script attempted to access keys that don't hash to the same slot
> EVAL "#!lua flags=no-cluster\\nreturn 1" 0
-ERR Can not run script on cluster, 'no-cluster' flag is set.
> SSUBSCRIBE b f
-CROSSSLOT Keys in request don't hash to the same slot
> SORT {b}list BY weight:*
-ERR BY option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.
> SELECT 0
+OK
> SELECT 1
-ERR SELECT is not allowed in cluster mode
> MOVE b 1
-ERR MOVE is not allowed in cluster mode
> SWAPDB 0 0
-ERR SWAPDB is not allowed in cluster mode
> COPY b {b}3 DB 1
-ERR DB index is out of range""".splitlines()


def test_cluster_rules_refuse_keys_of_several_slots_and_other_databases():
    with redlet.Engine(cluster_rules=True).serve() as server:
        assert list(play(TRANSCRIPT, server.port)) == TRANSCRIPT


# A real node lets these pass if the slots happen to be its own.
STRICTER = """\
> EVAL "return redis.pcall('get', 'b')" 0
-ERR Script attempted to access a non local key in a cluster node
> WATCH b
+OK
> MULTI
+OK
> SET f 2
+QUEUED
> EXEC
-CROSSSLOT Keys in request don't hash to the same slot""".splitlines()


def test_cluster_rules_refuse_undeclared_keys_and_a_watch_in_another_slot():
    with redlet.Engine(cluster_rules=True).serve() as server:
        assert list(play(STRICTER, server.port)) == STRICTER


@pytest.mark.skipif("REAL_REDIS_CLUSTER_PORT" not in os.environ, reason="needs a real cluster, as in .ci/run")
def test_a_real_cluster_refuses_the_same():
    assert list(play(TRANSCRIPT, int(os.environ["REAL_REDIS_CLUSTER_PORT"]))) == TRANSCRIPT
