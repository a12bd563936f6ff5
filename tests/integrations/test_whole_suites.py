"""Suites that were written for a real server, for which `outside` stands."""

import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def suite(outside, tmp_path):
    """Runs a test module that has `r`, a client made on import, and returns the report."""

    def suite(source, *options, conftest="", code=0, runner=("pytest", "-q", "-p", "no:cacheprovider")):
        (tmp_path / "app.py").write_text(f"import redis\nr = redis.Redis('127.0.0.1', {outside.port})")
        first = "import unittest, pytest, redis, redlet\nfrom app import r\n"
        (tmp_path / "conftest.py").write_text(first + textwrap.dedent(conftest))
        (tmp_path / "test_app.py").write_text(first + textwrap.dedent(source))
        done = subprocess.run(
            [sys.executable, "-m", *runner, *options], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return suite


def is_untouched(outside):
    return outside.data.keys() == [b"where"]


def test_the_fixture_covers_every_fixture_beside_it(suite, outside):
    source = """
        @pytest.fixture(scope="session", autouse=True)
        def wide():
            r.set("wide", "up")
            yield
            r.flushall()

        @pytest.fixture(autouse=True)
        def clear_cache():
            r.flushdb()
            yield
            r.flushdb()

        @pytest.fixture
        def indirectly(redlet_patch):
            pass

        def test_patched(indirectly):
            assert r.incr("visits") == 1

        class TestOlderStyle(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                r.flushall()

            @classmethod
            def tearDownClass(cls):
                r.flushall()

            @pytest.mark.usefixtures("redlet_patch")
            def test_patched(self):
                assert r.incr("visits") == 1
    """
    assert "2 passed" in suite(source)
    assert is_untouched(outside)


def test_other_tests_still_reach_their_server(suite, outside):
    source = """
        @pytest.fixture(scope="module")
        def wide():
            r.set("wide", "up")
            yield
            r.set("wide", "down")

        def test_patched(wide, redlet_patch):
            assert r.get("where") is None

        def test_not_patched(wide):
            assert r.get("where") == b"outside"
    """
    assert "2 passed" in suite(source)
    assert is_untouched(outside)


WHOLE = """
    import atexit, sys
    from support_child import count
    atexit.register(r.set, "at exit", 1)

    @pytest.fixture(scope="module")
    def wide():
        r.set("wide", 1)

    @pytest.fixture
    def narrow():
        r.set("narrow", 1)

    def test_first(wide, narrow, redlet_engine, redlet_session_engine, redlet_client, request):
        assert redlet_engine is redlet_session_engine
        assert redlet_client.get("conftest") == b"1"
        r.set("test", 1, ex=1000)
        assert count() == 1
        request.getfixturevalue("late")
        redlet_engine.clock.advance(500)
        redlet_engine.fail("KEYS", error=redis.ResponseError).__enter__()

    @pytest.fixture(scope="module")
    def late():
        r.set("late", 1)

    def test_second():
        import time
        assert abs(r.time()[0] - time.time()) < 100
        print("\\nleft:", *sorted(key.decode() for key in r.keys()))
"""


@pytest.mark.parametrize(
    ("flag", "left"),
    [("--redlet", "child conftest late narrow test wide"), ("--redlet-isolate", "conftest late wide")],
)
def test_a_flag_covers_the_whole_run(flag, left, suite, outside, tmp_path):
    (tmp_path / "support_child.py").write_text(
        "import subprocess, sys\n"
        "def count(): return int(subprocess.check_output([sys.executable, '-c', "
        """'from app import r; print(r.incr("child"))']))"""
    )
    assert f"left: {left}\n" in suite(WHOLE, flag, "-s", conftest="r.set('conftest', 1)")
    assert is_untouched(outside)


def test_each_xdist_worker_has_its_own_engine(suite, outside):
    source = "def test_alone(): assert r.incr('n') == 1 and r.get('conftest') == b'1'"
    assert "2 passed" in suite(source, "--redlet", "-n2", "--dist=each", conftest="r.incr('conftest')")
    assert is_untouched(outside)


@pytest.mark.parametrize(
    "runner", [("pytest", "--redlet", "-n1"), ("redlet", "run", "--", sys.executable, "-m", "pytest")]
)
def test_a_pytest_that_starts_under_a_patch_gives_no_warning(runner, suite):
    strict = "-Werror::pytest.PytestAssertRewriteWarning"
    assert "1 passed" in suite("def test_it(): assert r.ping()", strict, runner=runner)


def test_the_runs_options_and_a_markers(suite, outside):
    source = """
        there = redis.Redis("cache.invalid")

        def test_the_runs():
            assert there.info()["redis_version"].startswith("7.2")
            with pytest.raises(redis.ConnectionError):
                r.ping()

        @pytest.mark.redlet(version="6.2")
        def test_a_markers():
            assert there.info()["redis_version"].startswith("6.2")
    """
    assert "2 passed" in suite(source, "--redlet", "--redlet-at=cache.invalid", "--redlet-option=version=7.2")


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (["--redlet-at=cache.invalid"], "need --redlet"),
        (["--redlet", "--redlet-option=colour=red"], "NAME=VALUE"),
        (["--redlet", "--redlet-at=cache:port"], "not an address"),
    ],
)
def test_a_bad_flag_stops_the_run(options, text, suite, outside):
    assert text in suite("def test_it(): r.flushall()", *options, code=4)
    assert is_untouched(outside)


CLASS = """
    @redlet.patch()
    class TestCounting({base}):
        def {set_up}(self):
            assert r.incr("n") == 1

        def {tear_down}(self):
            assert r.incr("n") == 3

        def test_one(self):
            assert r.incr("n") == 2

        test_two = test_one
"""
UNITTEST = CLASS.format(base="unittest.TestCase", set_up="setUp", tear_down="tearDown")


def test_a_decorated_class_has_a_new_engine_around_each_test(suite, outside):
    assert "2 passed" in suite(CLASS.format(base="", set_up="setup_method", tear_down="teardown_method"))
    assert "2 passed" in suite(UNITTEST)
    assert "Ran 2 tests" in suite(UNITTEST, runner=["unittest"])
    assert is_untouched(outside)


def test_run_covers_unittest(suite, outside):
    source = """
        r.flushall()

        class TestCounting(unittest.TestCase):
            def test_one(self):
                assert r.incr("n") == 1
    """
    assert "Ran 1 test" in suite(source, runner=["redlet", "run", "--", sys.executable, "-m", "unittest"])
    assert is_untouched(outside)
