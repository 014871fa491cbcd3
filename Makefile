PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-torch lint bench

demo: $(VENV)/.package
	$(BIN)/shapeprior demo

test: $(VENV)/.test
	$(BIN)/python -m pytest

test-torch: $(VENV)/.test
	$(BIN)/python -m pip install --quiet torch
	$(BIN)/python -m pytest tests/test_shape_term.py -k pytorch

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.test
	$(BIN)/python benchmarks/run.py $(SECTIONS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
