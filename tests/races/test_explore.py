"""Arguments, clients, the report and replay."""

import gc
import itertools
import pickle
import secrets
import time
import uuid
import weakref

import freezegun
import pytest
import redis

import redlet
from redlet.races import IncompleteSearch, NotRepeatable


def add(r):
    n = int(r.get("n") or 0)
    r.set("n", n + 1)


def is_two(r):
    return int(r.get("n")) == 2


def test_the_table_shows_commands_replies_and_code(race):
    error, line = race(add, add, check=is_two), add.__code__.co_firstlineno
    assert str(error).splitlines() == [
        "check returned False",
        "",
        "  | add 1          | add 2          |",
        "- | -------------- | -------------- |",
        f'1 | GET n -> (nil) |                | test_explore.py:{line + 1}: n = int(r.get("n") or 0)',
        f'2 |                | GET n -> (nil) | test_explore.py:{line + 1}: n = int(r.get("n") or 0)',
        f'3 |                | SET n 1 -> OK  | test_explore.py:{line + 2}: r.set("n", n + 1)',
        f'4 | SET n 1 -> OK  |                | test_explore.py:{line + 2}: r.set("n", n + 1)',
        "",
        f"To run this order again, add schedule={error.schedule!r}",
    ]
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_a_transaction_is_one_step_and_a_plain_pipeline_is_not(race):
    def writing(transaction):
        return lambda r: r.pipeline(transaction).set("a", 1).set("b", "x" * 20_000).execute()

    def read(r):
        assert r.exists("a", "b") != 1

    assert redlet.explore(writing(True), read).schedules == 2
    assert race(writing(False), read).reason.startswith("read raised AssertionError")
    [step] = race(writing(True), check=lambda r: False).steps
    assert (step.commands[:2], step.commands[3:], step.reply) == (["MULTI", "SET a 1"], ["EXEC"], "[OK, OK]")


def test_tasks_that_play_no_part_are_left_out_of_the_order(race):
    def noise(r):
        for _ in range(5):
            r.incr("noise")

    def read(r):
        assert r.get("k") is None

    error = race(noise, read, lambda r: r.set("k", 1))
    assert [step.commands for step in error.steps] == [["SET k 1"], ["GET k"]]


@pytest.mark.parametrize(
    "others",
    [[add], [add, add, add], [add, lambda r: r.incr("n")], [add, lambda r: (r.get("m"), r.set("m", 1))]],
)
def test_a_schedule_from_another_scenario_is_refused(race, others):
    schedule = race(add, add, check=is_two).schedule
    with pytest.raises(ValueError, match="from another scenario"):
        redlet.explore(*others, schedule=schedule)


@pytest.mark.parametrize("schedule", ["", "1.2", [0, 1], "0-00000000", "1x99999999999-00000000"])
def test_what_is_no_schedule_is_refused(schedule):
    with pytest.raises(ValueError, match="schedule"):
        redlet.explore(add, schedule=schedule)


def test_a_replay_that_passes_reports_its_steps(race):
    report = redlet.explore(add, add, schedule=race(add, add, check=is_two).schedule)
    assert (report.schedules, report.complete, len(report.steps)) == (1, False, 4)


@pytest.mark.parametrize("check", [None, lambda r: False])
def test_a_task_that_is_not_repeatable_is_named(check):
    runs = itertools.count()

    def fickle(r):
        r.set("k", 1) if next(runs) % 2 else r.get("k")

    with pytest.raises(NotRepeatable, match=r"fickle is not repeatable: .* first GET k .* then SET k 1"):
        redlet.explore(add, fickle, check=check)


@pytest.mark.parametrize("new_name", [uuid.uuid4, secrets.token_urlsafe])
def test_keys_may_have_new_names_each_time(race, new_name):
    def task(r):
        r.set(f"job:{new_name()}", str(uuid.uuid4()))
        add(r)

    assert race(task, task, check=is_two).reason == "check returned False"
    assert redlet.explore(task, task).complete


def test_every_order_finds_a_race_on_a_python_object(race):
    shared = {}

    def task_of(key):
        def task(r):
            r.get(key)
            n = shared["n"]
            r.get(key)
            shared["n"] = n + 1

        return task

    options = {"setup": lambda r: shared.update(n=0), "check": lambda r: shared["n"] == 2}
    assert len(race(task_of("a"), task_of("b"), every_order=True, **options).steps) == 4


def test_engine_and_client_options_are_passed_on():
    def task(r):
        assert r.info("server")["redis_version"].startswith("7.2")
        assert r.config_get("appendonly") == {"appendonly": "yes"}
        assert (r.echo("text"), r.client_info()["db"]) == ("text", 3)

    redlet.explore(task, task, version="7.2", config={"appendonly": "yes"}, decode_responses=True, db=3)
    redlet.explore(add, password="secret", config={"requirepass": "secret"}, check=lambda r: r.get("n"))


def test_each_run_has_a_new_engine_and_each_task_a_new_client():
    seen = []

    def task(r):
        seen.append(r)
        assert r.client_getname() is None
        r.client_setname("used")
        r.incr("n")

    redlet.explore(task, task, check=is_two)
    assert len(set(map(id, seen))) == 2 * len({id(r.engine) for r in seen}) == len(seen)


@pytest.mark.parametrize("kind", ["shared", "own", "patched", "from setup", "on the engine"])
def test_clients_that_the_application_makes_are_scheduled(race, kind):
    def stock():
        return redis.Redis(host="127.0.0.1", port=7799)

    clients = {"shared": stock()}

    def setup(r):
        clients["from setup"] = r
        r.set("n", 0)

    def task(r):
        if kind == "patched":
            with redlet.patch(r.engine):
                return add(stock())
        add(clients.get(kind) or (stock() if kind == "own" else redlet.Client(engine=r.engine)))

    assert len(race(task, task, setup=setup, check=is_two).steps) == 4


def test_tasks_that_use_another_engine_get_a_warning():
    other = redlet.Client()
    with pytest.warns(IncompleteSearch, match="no task sent a command"):
        redlet.explore(lambda _: add(other), lambda _: add(other))


def test_a_restart_is_a_step(race):
    error = race(
        lambda r: r.engine.restart(keep_data=False), lambda r: r.set("k", 1), check=lambda r: r.exists("k")
    )
    assert [step.commands for step in error.steps] == [["SET k 1"], ["restart()"]]


def test_runs_begin_at_freezeguns_time():
    def task(r):
        assert r.time()[0] == int(time.time()) == 1_000_000_000

    with freezegun.freeze_time("2001-09-09 01:46:40"):
        assert redlet.explore(task, task, max_pause=0).complete


def test_pytest_fail_in_a_task_is_a_failure(race):
    assert race(lambda r: pytest.fail("no")).reason == "task 1 raised Failed: no"


def test_an_error_in_setup_is_not_a_race():
    with pytest.raises(ZeroDivisionError):
        redlet.explore(add, setup=lambda r: 1 / 0)


@pytest.mark.parametrize(
    ("tasks", "options", "error", "message"),
    [
        ([], {}, ValueError, "at least one task"),
        ([[add, add]], {}, TypeError, "functions of one argument"),
        ([lambda: None], {}, TypeError, "functions of one argument"),
        ([add], {"check": True}, TypeError, "functions of one argument"),
        ([add], {"max_schedules": 0}, ValueError, "max_schedules"),
        ([add], {"version": "5"}, ValueError, "unknown Redis version"),
        ([add], {"engine": None}, TypeError, "takes no engine"),
        ([add], {"chek": is_two}, TypeError, "chek"),
    ],
)
def test_wrong_arguments_are_refused(tasks, options, error, message):
    with pytest.raises(error, match=message):
        redlet.explore(*tasks, **options)


def test_the_engines_of_past_runs_are_freed():
    engines = weakref.WeakSet()
    redlet.explore(lambda r: r.incr("n"), lambda r: r.decr("n"), setup=lambda r: engines.add(r.engine))
    while gc.collect():
        pass
    assert not engines


def test_the_engine_of_a_run_is_freed_without_the_collector():
    engines, alive = weakref.WeakSet(), []

    def add_twice(r):
        engines.add(r.engine)
        alive.append(len(engines))
        r.incr("n")
        r.incr("n")

    gc.disable()
    try:
        report = redlet.explore(add_twice, lambda r: add_twice(r), lambda r: add_twice(r))
    finally:
        gc.enable()
    assert (report.schedules, max(alive) <= 3) == (90, True)
