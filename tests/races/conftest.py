import threading

import pytest

import redlet


@pytest.fixture
def race():
    """Runs a search that must fail, checks that its schedule fails alike, and returns the error."""

    def race(*tasks, **options):
        with pytest.raises(redlet.RaceFound) as caught:
            redlet.explore(*tasks, **options)
        with pytest.raises(redlet.RaceFound) as replayed:
            redlet.explore(*tasks, **options, schedule=caught.value.schedule)
        assert replayed.value.reason == caught.value.reason
        assert len(replayed.value.steps) == len(caught.value.steps)
        return caught.value

    return race


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before
