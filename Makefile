# Each target does its own set-up. `make PYTHON=python3.13 ...` chooses the interpreter of a new .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench demo clean

run: .venv/.run
	exec $(BIN)/touchlog run $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/mypy --strict demo/*.py
	$(BIN)/lint-imports

bench: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m tests.bench $(ARGS)

demo: .venv/.run
	exec $(BIN)/python demo/play.py $(ARGS)

clean:
	rm -rf .venv build dist

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "touchlog needs Python 3.11 or later; set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
