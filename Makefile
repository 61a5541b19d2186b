PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bounds lint docs

demo: .venv/core
	$(BIN)/streamshift demo

test: .venv/dev
	$(BIN)/pytest -n auto

bounds: .venv/dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto tests/test_contract.py -k allowed_events

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	sed 's|](docs/|](|g' README.md > docs/index.md
	$(BIN)/zensical build --clean --strict

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/dev: .venv/core
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@
