"""Faults at every step: each bug beside its correct twin."""

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

import redlet


def shown(error):
    return [step.commands[-1] for step in error.steps]


def test_a_crash_between_incr_and_expire(race):
    def hit(r):
        r.incr("hits")
        r.expire("hits", 60)

    def hit_at_once(r):
        r.pipeline().incr("hits").expire("hits", 60).execute()

    options = {"check": lambda r: r.ttl("hits") != -1, "faults": ["crash"]}
    error = race(hit, **options)
    assert (shown(error), error.note) == (["INCRBY hits 1", "(crashes)"], "")
    assert redlet.explore(hit_at_once, hit_at_once, **options).complete
    assert redlet.explore(hit, **options, max_faults=0).complete


def guarded(r):
    try:
        r.set("busy", 1)
    finally:
        r.delete("busy")
    return "done"


async def guarded_coroutine(r):
    try:
        await r.set("busy", 1)
    finally:
        await r.delete("busy")
    return "done"


@pytest.mark.parametrize("task", [guarded, guarded_coroutine])
def test_a_crashed_task_sends_nothing_more_and_has_no_result(task):
    seen = set()
    redlet.explore(task, check=lambda r, results: seen.add((*results, r.get("busy"))), faults=["crash"])
    assert seen == {("done", None), (None, None), (None, b"1")}


@pytest.mark.parametrize("most", [1, 2])
def test_no_more_than_max_faults_strike(most):
    seen = set()
    tasks = [lambda r: r.incr("n")] * 3
    redlet.explore(*tasks, check=lambda r, got: seen.add(got.count(None)), faults=["crash"], max_faults=most)
    assert seen == set(range(most + 1))


def test_a_retry_that_charges_twice(race):
    def charge_once(r):
        r.eval(
            "if redis.call('setnx', KEYS[1], 1) == 1 then redis.call('incr', KEYS[2]) end", 2, "order", "n"
        )

    options = {
        "check": lambda r: r.get("n") == b"1",
        "faults": ["lost_reply"],
        "retry": Retry(NoBackoff(), 3),
        "retry_on_error": [redis.ConnectionError],
    }
    error = race(lambda r: r.incr("n"), **options)
    assert shown(error) == ["INCRBY n 1", "(the reply is lost)", "INCRBY n 1"]
    assert redlet.explore(charge_once, **options).complete


def test_a_lock_that_expires_under_its_holder(race):
    def add(r):
        if r.lock("lock", timeout=10).acquire():
            r.set("n", int(r.get("n") or 0) + 1)
            r.delete("lock")

    def add_watching(r):
        def attempt(pipe):
            n = int(pipe.get("n") or 0)
            pipe.multi()
            pipe.set("n", n + 1)

        if r.lock("lock", timeout=10).acquire():
            r.transaction(attempt, "n")
            r.delete("lock")

    counted = {"check": lambda r: r.get("n") == b"2"}
    assert redlet.explore(add, add, **counted).complete
    assert any("the clock jumps" in row for row in shown(race(add, add, **counted, faults=["expire"])))
    assert redlet.explore(add_watching, add_watching, **counted, faults=["expire"]).complete


def test_a_lock_that_is_lost_in_a_failover(race):
    def take(r):
        try:
            return bool(r.set("lock", 1, nx=True))
        except redis.ConnectionError:
            return False

    def take_and_confirm(r):
        try:
            taken, copies = r.pipeline(transaction=False).set("lock", 1, nx=True).wait(1, 0).execute()
        except redis.ConnectionError:
            return False
        return bool(taken and copies)

    options = {"check": lambda r, results: results.count(True) <= 1, "replicas": 1}
    assert redlet.explore(take, take, **options).complete
    assert "(failover: a replica is promoted)" in shown(race(take, take, **options, faults=["failover"]))
    assert redlet.explore(take_and_confirm, take_and_confirm, **options, faults=["failover"]).complete


def test_a_sentinel_is_answered():
    def task(r):
        redis.Sentinel([("sentinel.invalid", 26379)]).master_for("shop").incr("n")

    assert redlet.explore(task, replicas=1, service="shop", check=lambda r: r.get("n") == b"1").complete


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"faults": ["crush"]}, "unknown fault 'crush'"),
        ({"faults": "crash"}, "takes a list"),
        ({"faults": ["failover"]}, "needs a replica"),
        ({"faults": ["failover"], "replicas": 0}, "needs a replica"),
        ({"max_faults": -1}, "max_faults"),
        ({"max_pause": -1}, "max_pause"),
        ({"seconds": "1"}, "seconds"),
        ({"shards": 0}, "shards must be"),
    ],
)
def test_wrong_bounds_are_refused_before_anything_runs(options, message):
    with pytest.raises(ValueError, match=message):
        redlet.explore(lambda r: pytest.fail("it ran"), setup=lambda r: pytest.fail("it ran"), **options)


@pytest.mark.parametrize("options", [{"max_pause": 4}, {"max_pause": 0, "faults": ["expire"]}])
def test_a_key_can_expire_while_a_task_that_never_uses_it_is_left(options):
    tasks = [lambda r: r.get("other"), lambda r: r.set("key", 1, ex=3)]
    for order in tasks, tasks[::-1]:
        seen = set()
        redlet.explore(*order, check=lambda r, seen=seen: seen.add(r.get("key")), **options)
        assert seen == {b"1", None}
