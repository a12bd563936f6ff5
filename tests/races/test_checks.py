"""Results, `serializable`, `step`, and what a report says that it skipped."""

import itertools
import sys
import uuid

import pytest

import redlet
from redlet.races import IncompleteSearch, NotRepeatable, progress


def add(r):
    n = int(r.get("n") or 0) + 1
    r.set("n", n)
    return n


def incr(r):
    return r.incr("n")


def test_a_check_of_two_parameters_gets_the_results_in_order():
    seen = []
    redlet.explore(lambda r: r.echo("a"), lambda r: 2, check=lambda r, results: seen.append(results))
    assert seen[0] == [b"a", 2]
    assert redlet.explore(incr, check=lambda r, wanted=b"1": r.get("n") == wanted).complete


def test_equal_tasks_are_not_tried_in_each_others_places():
    assert redlet.explore(incr, incr, incr, incr).schedules == 1


def test_a_check_may_tell_equal_tasks_apart(race):
    race(incr, incr, check=lambda r, results: results == [1, 2])


def test_equal_tasks_may_each_take_a_role(race):
    roles = []

    def task(r):
        role = roles.pop()
        r.get("k")
        r.set("k", role)

    race(task, task, setup=lambda r: roles.__init__("ab"), check=lambda r: r.get("k") == b"a")


def test_serializable(race):
    assert "they returned [1, 1]" in race(add, add, check=redlet.serializable).reason
    assert redlet.explore(incr, incr, lambda r: r.expire("n", 60), check=redlet.serializable).complete


def test_serializable_compares_the_data(race):
    def writing(value):
        return lambda r: r.set("a", value) and r.set("b", value)

    race(writing(1), writing(2), check=redlet.serializable)


def test_a_crashed_task_is_serializable_if_it_did_all_or_nothing(race):
    options = {"check": redlet.serializable, "faults": ["crash"]}
    race(lambda r: r.set("a", 1) and r.set("b", 1), **options)
    assert redlet.explore(lambda r: r.mset({"a": 1, "b": 1}), incr, **options).complete


def test_serializable_refuses_what_differs_each_time():
    with pytest.raises(NotRepeatable, match="serializable"):
        redlet.explore(lambda r: r.set("k", str(uuid.uuid4())), check=redlet.serializable)


@pytest.mark.parametrize("is_async", [False, True])
def test_step_lets_others_run_between_two_lines(race, is_async):
    shared = {}

    def task(r):
        n = shared["n"]
        redlet.step()
        shared["n"] = n + 1

    async def coroutine(r):
        n = shared["n"]
        await redlet.step()
        shared["n"] = n + 1

    tasks = [coroutine if is_async else task] * 2
    error = race(*tasks, setup=lambda r: shared.update(n=0), check=lambda r: shared["n"] == 2)
    assert [step.commands for step in error.steps] == [["step()"]] * 2
    task(None)
    assert shared["n"] == 2


def test_a_failure_that_needs_no_interleaving_says_so(race):
    error = race(add, add, check=lambda r: r.get("n") == b"3")
    assert (error.reason, str(error).splitlines()[1]) == ("check returned False", error.note)
    assert "needs no interleaving" in error.note
    assert "interleaving" not in str(race(add, add, check=lambda r: r.get("n") == b"2"))


def test_orders_with_few_switches_come_first():
    def task_of(name):
        return lambda r: [r.append("order", name) for _ in range(3)]

    seen = []
    redlet.explore(task_of("a"), task_of("b"), check=lambda r: seen.append(r.get("order")))
    turns = [len(list(itertools.groupby(order))) for order in seen]
    assert (len(set(seen)), turns[-1]) == (20, 6)
    assert b"bbbaaa" in seen[:6]


def test_one_random_key_name_does_not_make_all_keys_conflict():
    def task_of(number):
        return lambda r: (r.set(f"trace:{uuid.uuid4()}", 1), [r.incr(f"own:{number}") for _ in range(3)])

    assert redlet.explore(*map(task_of, range(3))).schedules == 1


def test_tasks_race_on_a_key_whose_name_is_new_each_time():
    name, seen = [], set()

    def task_of(letter):
        return lambda r: r.append(name[-1], letter)

    redlet.explore(
        *map(task_of, "abc"),
        setup=lambda r: name.append(str(uuid.uuid4())),
        check=lambda r: seen.add(r.get(name[-1])),
    )
    assert len(seen) == 6


def test_reading_pending_entries_is_a_write():
    def setup(r):
        r.xadd("s", {"f": 1})
        r.xgroup_create("s", "g", 0)
        r.xreadgroup("g", "c", {"s": ">"})

    def deliveries(r):
        return r.xpending_range("s", "g", "-", "+", 1)[0]["times_delivered"]

    seen = set()
    tasks = deliveries, lambda r: r.xreadgroup("g", "c", {"s": 0})
    redlet.explore(*tasks, setup=setup, check=lambda r, results: seen.add(results[0]))
    assert seen == {1, 2}


def test_drawing_from_luas_generator_is_a_write():
    def task_of():
        return lambda r: r.eval("return math.random(1000000)", 0)

    seen = set()
    redlet.explore(task_of(), task_of(), check=lambda r, results: seen.add(tuple(results)))
    assert len(seen) == 2


def test_a_search_stops_after_its_seconds_and_says_so():
    with pytest.warns(IncompleteSearch, match="seconds=0"):
        report = redlet.explore(add, incr, seconds=0)
    assert (report.schedules, report.complete) == (1, False)
    assert report.assumptions[-1] == "explore stopped after seconds=0."


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_shown_on_a_terminal(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "_FIRST", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    redlet.explore(add, incr)
    assert ("explore: 1 schedules" in capsys.readouterr().err) == is_terminal
