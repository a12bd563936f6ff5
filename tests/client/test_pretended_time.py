"""The engine's clock follows freezegun and time-machine."""

import asyncio
import datetime
from concurrent.futures import ThreadPoolExecutor

import freezegun
import pytest
import redis
import time_machine
from support.waiting import run_python

import redlet

THEN = datetime.datetime(2001, 9, 9, 1, 46, 40, 250000, tzinfo=datetime.timezone.utc)
THEN_AS_TIME = (1_000_000_000, 250000)


@pytest.fixture(params=["freezegun", "time-machine"])
def stop_time(request):
    if request.param == "freezegun":
        return lambda: freezegun.freeze_time(THEN, real_asyncio=True)
    return lambda: time_machine.travel(THEN, tick=False)


def test_keys_expire_by_the_pretended_time(redlet_client, stop_time):
    redlet_client.ping()
    with stop_time() as clock:
        redlet_client.set("k", "v", ex=60)
        clock.move_to(THEN + datetime.timedelta(seconds=59))
        assert redlet_client.pttl("k") == 1000
        clock.move_to(THEN + datetime.timedelta(seconds=61))
        assert redlet_client.get("k") is None
    assert redlet_client.time() > (1_700_000_000, 0)


def test_every_kind_of_client_sees_the_pretended_time(redlet_client, stop_time):
    engine = redlet_client.engine
    with engine.serve() as server, redis.Redis.from_url(server.url) as stock, ThreadPoolExecutor(1) as pool:
        with stop_time():
            assert stock.time() == THEN_AS_TIME
            assert redlet_client.pipeline().time().execute() == [THEN_AS_TIME]
            assert redlet_client.client().time() == THEN_AS_TIME
            assert pool.submit(redlet_client.time).result() == THEN_AS_TIME
            assert asyncio.run(redlet.AsyncClient(engine=engine).time()) == THEN_AS_TIME
        assert stock.time() > (1_700_000_000, 0)


def test_a_blocked_command_still_times_out_while_time_stands_still(redlet_client, stop_time):
    with stop_time():
        assert redlet_client.blpop("none", 0.01) is None


def test_commands_do_not_use_up_freezeguns_automatic_ticks(redlet_client):
    redlet_client.ping()
    with freezegun.freeze_time(THEN, auto_tick_seconds=10):
        assert redlet_client.time() == redlet_client.time()


@pytest.mark.parametrize(
    "stopped", ["freezegun.freeze_time('2001-09-09 01:46:40')", "time_machine.travel(10**9, tick=False)"]
)
def test_redlet_may_be_first_imported_while_time_is_pretended(stopped):
    program = f"""
        import freezegun, time_machine
        with {stopped}:
            import redlet
            r = redlet.Client()
            print(r.time()[0], end=" ")
        print(r.time()[0] > 1_700_000_000)
    """
    assert run_python(program) == "1000000000 True"


def test_an_awaited_blocking_command_times_out_although_freezegun_stops_the_loops_clock():
    # In a child, because no timer of the loop could end this test if it hung.
    code = """
import asyncio, freezegun, redlet
with freezegun.freeze_time("2020-01-01"):
    print(asyncio.run(redlet.AsyncClient().blpop("jobs", 0.05)))
"""
    assert run_python(code).strip() == "None"
