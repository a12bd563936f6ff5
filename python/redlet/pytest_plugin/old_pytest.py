"""On pytest 6, a suite runs as if redlet were not there, and is told why if it asks. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from typing import Any

import pytest

_TOO_OLD = f"redlet's fixtures and options need pytest 7 or later, and this is {pytest.__version__}"
_FIXTURES = "async_client", "client", "engine", "patch", "server", "session_engine"


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    """Before a conftest can reach the real server that the run was meant to spare."""
    options = vars(early_config.known_args_namespace).items()
    if any(name.startswith("redlet") and (value or value == "") for name, value in options):
        raise pytest.UsageError(_TOO_OLD)


def _refusing(name: str) -> object:
    @pytest.fixture(name=name, scope="session")
    def refuse() -> None:
        pytest.fail(_TOO_OLD, pytrace=False)

    return refuse


globals().update({name: _refusing(f"redlet_{name}") for name in _FIXTURES})
