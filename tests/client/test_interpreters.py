"""Free-threaded CPython works. What cannot work is refused with its reason."""

import sysconfig

import pytest


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_the_interpreter_lock_stays_off(program):
    assert program("print(redlet.Client().ping(), sys._is_gil_enabled())") == "True False"


def test_another_implementation_is_refused(program):
    source = """
        del sys.modules["redlet"]
        sys.implementation.name = "pypy"
        with pytest.raises(ImportError) as raised:
            import redlet
        print(raised.value)
    """
    assert program(source) == "redlet needs CPython, and this is pypy"


@pytest.mark.parametrize("first", ["", "redlet.Client().ping()"])
def test_a_subinterpreter_is_refused(program, first):
    pytest.importorskip("_testcapi", reason="starts a subinterpreter with CPython's test module")
    source = f"""
        for name in [name for name in sys.modules if name.startswith("redlet")]:
            del sys.modules[name]
        import _testcapi, redlet
        {first}
        code = "try: import redlet._native\\nexcept ImportError as error: print(error, flush=True)"
        _testcapi.run_in_subinterp(code)
        print(redlet.Client().ping())
    """
    refusal, after = program(source).splitlines()
    assert "subinterpreters" in refusal
    assert after == "True"
