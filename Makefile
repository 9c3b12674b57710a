PYTHON ?= python3
NEWEST_PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: demo test test-all test-oldest test-newest lint

demo: .venv/installed
	$(BIN)/qgrade run submissions/alice

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

test-all: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal -m ""

# What a student does, at each end of the versions that are accepted. The oldest Numba interprets.
SHORT_SUITE := tests/cli/test_kit.py tests/cli/test_train.py tests/assignment/test_matrix_files.py \
	-k "not each_part and not random_world and not would_be_noticed and not without_a_sandbox"

test-oldest: .venv-oldest/installed
	NUMBA_CACHE_DIR=$(CURDIR)/$(<D)/numba $(<D)/bin/pytest $(SHORT_SUITE)

test-newest: .venv-newest/installed
	NUMBA_CACHE_DIR=$(CURDIR)/$(<D)/numba $(<D)/bin/pytest $(SHORT_SUITE) tests/compiler/test_python.py

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[serve]"
	touch $@

.venv/installed-dev: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@ .venv/installed

.venv-oldest/installed: pyproject.toml requirements-oldest.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile -e . pytest hypothesis -r requirements-oldest.txt
	touch $@

.venv-newest/installed: pyproject.toml
	$(NEWEST_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --only-binary :all: -e . pytest hypothesis
	touch $@
