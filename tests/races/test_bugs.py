"""Classic races, each beside its correct twin."""

import time

import pytest

import redlet


def order(error):
    return [(step.task, step.commands[-1].split()[0]) for step in error.steps]


def test_lost_update(race):
    def add(r):
        r.set("n", int(r.get("n")) + 1)

    counted = {"setup": lambda r: r.set("n", 0), "check": lambda r: r.get("n") == b"2"}
    assert order(race(add, add, **counted)) == [(0, "GET"), (1, "GET"), (1, "SET"), (0, "SET")]
    report = redlet.explore(lambda r: r.incr("n"), lambda r: r.incr("n"), **counted)
    assert (report.schedules, report.complete) == (2, True)


def test_overselling_with_three_buyers(race):
    def buy(r):
        if int(r.get("stock")) > 0:
            r.decr("stock")

    def buy_watching(r):
        def attempt(pipe):
            if int(pipe.get("stock")) > 0:
                pipe.multi()
                pipe.decr("stock")

        r.transaction(attempt, "stock")

    shop = {"setup": lambda r: r.set("stock", 2), "check": lambda r: r.get("stock") == b"0"}
    assert race(buy, buy, buy, **shop).steps[-1].reply == "-1"
    assert redlet.explore(buy_watching, buy_watching, buy_watching, **shop).complete


@pytest.mark.parametrize("wait", [lambda r: r.engine.clock.advance(11), lambda r: time.sleep(11)])
def test_releasing_a_lock_that_has_changed_hands(race, wait):
    def release(r):
        if r.get("lock") == b"first":
            r.delete("lock")

    def release_by_script(r):
        r.eval("if redis.call('get', KEYS[1]) == 'first' then redis.call('del', KEYS[1]) end", 1, "lock")

    def take_over(r):
        wait(r)
        assert r.set("lock", "second", nx=True, ex=10)

    held = {"setup": lambda r: r.set("lock", "first", ex=10), "check": lambda r: r.get("lock") == b"second"}
    error = race(release, take_over, **held)
    assert [task for task, _ in order(error)] == [0, 1, 1, 0]
    assert redlet.explore(release_by_script, take_over, **held).complete


def test_check_then_push(race):
    def add(r):
        if r.lpos("names", "ada") is None:
            r.rpush("names", "ada")

    def add_by_script(r):
        source = "if not redis.call('lpos', KEYS[1], 'ada') then redis.call('rpush', KEYS[1], 'ada') end"
        r.register_script(source)(["names"])

    def once(r):
        assert r.lrange("names", 0, -1) == [b"ada"]

    assert isinstance(race(add, add, check=once).__cause__, AssertionError)
    assert redlet.explore(add_by_script, add_by_script, check=once).complete


def test_rate_limiter_split_over_two_commands(race):
    def request(r):
        if int(r.get("hits") or 0) < 2:
            r.incr("hits")
            r.rpush("served", 1)

    def request_counting_first(r):
        if r.pipeline().incr("hits").expire("hits", 60, nx=True).execute()[0] <= 2:
            r.rpush("served", 1)

    limit = {"check": lambda r: r.llen("served") == 2}
    assert race(request, request, request, **limit).reason == "check returned False"
    assert redlet.explore(*[request_counting_first] * 3, **limit).complete


def test_two_tasks_blocked_on_each_other(race):
    def taking(first, second):
        def task(r):
            r.blpop(first)
            r.blpop(second)
            r.rpush(second, 1)
            r.rpush(first, 1)

        return task

    forks = {"setup": lambda r: r.rpush("left", 1) and r.rpush("right", 1)}
    error = race(taking("left", "right"), taking("right", "left"), **forks)
    assert error.reason == "task 1 and task 2 are blocked for ever"
    assert [step.reply for step in error.steps].count("(blocks)") == 2
    assert redlet.explore(taking("left", "right"), taking("left", "right"), **forks).complete
