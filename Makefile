# Every target does its own set-up, and needs only Python, Rust, a C compiler and make (on Windows, in Git Bash).
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
SOURCES := Cargo.toml Cargo.lock build.rs $(shell find src -type f)

.PHONY: demo test lint bench wheel

demo: $(VENV)/.built
	$(BIN)/python examples/stock.py

test: $(VENV)/.built $(VENV)/.group-test
	cargo test --locked
	$(BIN)/python -m pytest

lint: $(VENV)/.group-lint
	cargo fmt --check
	cargo clippy --locked --all-targets --features python -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Also compares with real Redis, if redis-server is on PATH. BENCH names sections, as in BENCH="client async".
bench: $(VENV)/.built $(VENV)/.group-bench
	$(BIN)/python -m bench $(BENCH)

# The release wheel, compiled with a profile of tests/training.py. Needs `rustup component add llvm-tools`.
wheel: $(VENV)/.made
	$(BIN)/maturin build --release --locked --pgo --interpreter $(BIN)/python --out dist

$(VENV)/.made:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade 'pip>=25.1' 'maturin>=1.17,<2'
	touch $@

$(VENV)/.group-%: $(VENV)/.made pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

$(VENV)/.built: $(VENV)/.made pyproject.toml $(SOURCES)
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked
	@# A wheel installs this file, and an editable install does not.
	cp python/redlet_patch.pth "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
	touch $@
