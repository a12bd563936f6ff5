"""`clock.shared()`: Python's time follows the engine's."""

import datetime
import sys
import time

import pytest
import redis
import time_machine

import redlet

DAY = 86_400


def test_both_times_move_stop_and_run_on_together(redlet_engine, redlet_client):
    start = time.time()
    redlet_engine.clock.advance(DAY)
    with redlet_engine.clock.shared() as clock:
        assert time.time() == pytest.approx(start + DAY, abs=60)
        redlet_engine.clock.freeze()
        redlet_client.set("k", 1, exat=datetime.datetime.now() + datetime.timedelta(hours=1))
        clock.advance(3598.5)
        assert divmod(time.time_ns() // 1000, 1_000_000) == redlet_client.time()
        assert redlet_client.exists("k")
        clock.advance(2)
        assert not redlet_client.exists("k")
        frozen = time.time()
        clock.resume()
        time.sleep(0.01)
        assert frozen + 0.01 <= time.time() <= clock.now() < frozen + 60
    assert time.time() == pytest.approx(start, abs=60)
    assert redlet_engine.clock.now() == pytest.approx(start + DAY + 3600, abs=60)


def test_socket_clients_and_other_engines_have_the_same_time(redlet_engine, redlet_server):
    with redlet_engine.clock.shared() as clock, redis.Redis.from_url(redlet_server.url) as outside:
        clock.freeze()
        clock.advance(DAY)
        assert outside.time() == redlet.Client().time() == divmod(time.time_ns() // 1000, 1_000_000)


def test_it_starts_from_the_time_that_time_machine_has_set(redlet_engine):
    with time_machine.travel(1000 * DAY):
        with redlet_engine.clock.shared() as clock:
            clock.advance(DAY)
            assert [time.time(), clock.now()] == pytest.approx([1001 * DAY] * 2, abs=60)
        assert [time.time(), clock.now()] == pytest.approx([1000 * DAY, 1001 * DAY], abs=60)


def test_blocks_of_one_engine_nest_and_a_second_engine_is_refused(redlet_engine):
    with redlet_engine.clock.shared() as clock:
        with redlet_engine.clock.shared(), pytest.raises(RuntimeError, match="another engine"):
            redlet.Engine().clock.shared().__enter__()
        clock.advance(DAY)
        assert time.time() == pytest.approx(clock.now(), abs=60)


def test_without_time_machine_it_says_what_to_install(redlet_engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "time_machine", None)
    with pytest.raises(ImportError, match="pip install time-machine"):
        redlet_engine.clock.shared()
