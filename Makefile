PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint fix bench pins

demo: .venv/installed
	$(BIN)/promptreg demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fix: .venv/installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/python -m tests.generated_docs

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

# Records the versions that are installed now as the ones to install from here on.
pins: .venv/installed-dev
	$(BIN)/pip list --format freeze --exclude promptreg --exclude pip --exclude setuptools > constraints.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit("promptreg needs Python 3.11 or newer. Try: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
