PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install -q --no-deps --require-hashes -r
COMPILE := uv pip compile -q pyproject.toml --universal --python-version 3.11 --generate-hashes
# An editable install holds a copy of these files, so it is refreshed when they change.
PACKAGED := $(shell find workflows examples -type f -not -name '*.pyc')

.PHONY: demo test lint bench lock

demo: .venv/.ready
	$(BIN)/limina example code-search "$$(mktemp -d)" --run

test: .venv/.ready .venv/.dev
	$(BIN)/pytest -q -n auto

lint: .venv/.ready .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.ready .venv/.dev
	for benchmark in benchmarks/*.py; do $(BIN)/python $$benchmark || exit; done

lock:
	$(COMPILE) --all-extras --group dev -o requirements/dev.lock
	$(COMPILE) --group build -c requirements/dev.lock -o requirements/base.lock
	$(COMPILE) --extra codex -c requirements/dev.lock -o requirements/codex.lock
	$(COMPILE) --extra claude-code -c requirements/dev.lock -o requirements/claude-code.lock

.venv/.base: requirements/base.lock
	$(PYTHON) -m venv .venv
	$(INSTALL) $<
	touch $@

.venv/.dev: requirements/dev.lock .venv/.base
	$(INSTALL) $<
	touch $@

.venv/.ready: .venv/.base pyproject.toml $(PACKAGED)
	$(BIN)/pip install -q --no-deps --no-build-isolation -e .
	touch $@
