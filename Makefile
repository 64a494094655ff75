PYTHON ?= python3
BIN := .venv/bin
# uv installs the same files as pip, several times faster.
PIP := $(if $(shell command -v uv),uv pip install --compile-bytecode --python $(BIN)/python,$(BIN)/pip install --disable-pip-version-check) -q --no-deps
COMPILE := uv pip compile -q --universal --python-version 3.11 --generate-hashes
JOB_LOCKS := installer sync work tuner codex claude-code
# An editable install holds a copy of these files, so it is refreshed when they change.
PACKAGED := $(shell find workflows examples -type f -not -name '*.pyc')

# Where this is set, every process would compile all of Limina again.
unexport PYTHONDONTWRITEBYTECODE
# The programs that .ci/run installs.
export PATH := $(CURDIR)/.tools/programs/bin:$(PATH)

.PHONY: demo test lint bench lock dev

demo: .venv/.ready
	$(BIN)/limina example code-search "$$(mktemp -d)" --run

test: dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A benchmark that fails does not keep the others from running.
bench: dev
	failed=0; for benchmark in benchmarks/*.py; do $(BIN)/python $$benchmark $(BENCH_OPTIONS) || failed=1; done; exit $$failed

lock:
	$(COMPILE) pyproject.toml --all-extras --group dev -o requirements/dev.lock
	$(COMPILE) pyproject.toml --group build -c requirements/dev.lock -o requirements/base.lock
	for lock in $(JOB_LOCKS); do $(COMPILE) --group $$lock -c requirements/dev.lock -o requirements/$$lock.lock || exit; done

dev: .venv/.ready .venv/.dev

.venv/.base: requirements/base.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Limina needs Python 3.11 or later. Name one with PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(PIP) --require-hashes -r $<
	touch $@

.venv/.dev: requirements/dev.lock .venv/.base
	$(PIP) --require-hashes -r $<
	touch $@

.venv/.ready: .venv/.base pyproject.toml $(PACKAGED)
	$(PIP) --no-build-isolation -e .
	$(BIN)/python -m compileall -q action app cli core kb-schema
	touch $@
