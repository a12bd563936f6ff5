"""Installing redlet breaks no suite on pytest 6. CI runs this on that release; a later one poses as it."""

import subprocess
import sys

import pytest

AS_PYTEST_6 = "import sys, pytest; vars(pytest).pop('StashKey', None); sys.exit(pytest.main(sys.argv[1:]))"
TOO_OLD = "redlet's fixtures and options need pytest 7 or later"


def run(folder, parameters, *options):
    (folder / "test_it.py").write_text(f"def test_it({parameters}):\n    assert True\n")
    others = [f"-pno:{name}" for name in ("asyncio", "timeout", "socket", "xdist", "anyio", "time_machine")]
    command = [sys.executable, "-c", AS_PYTEST_6, "-q", *others, *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_suite_that_does_not_use_redlet_runs(tmp_path):
    code, output = run(tmp_path, "")
    assert (code, "1 passed" in output) == (0, True), output


def test_a_fixture_says_what_it_needs(tmp_path):
    code, output = run(tmp_path, "redlet_client")
    assert (code, TOO_OLD in output) == (1, True), output


@pytest.mark.parametrize("option", ["--redlet", "--redlet-isolate", "--redlet-lua-cov"])
def test_an_option_is_refused_before_a_conftest_runs(tmp_path, option):
    (tmp_path / "conftest.py").write_text("open('ran', 'w').close()")
    code, output = run(tmp_path, "", option)
    assert (code, TOO_OLD in output, (tmp_path / "ran").exists()) == (4, True, False), output
