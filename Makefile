PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: help reproduce test lint studies bench

help: ## This list
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

reproduce: $(VENV)/.installed ## Retrain everything behind Tables 2-4 into results/ (ARGS="repeats=10")
	$(BIN)/svmrepro reproduce resume=false $(ARGS)

test: $(VENV)/.installed-dev ## Run the tests
	$(BIN)/python -m pytest --numprocesses=auto --dist=worksteal $(ARGS)

lint: $(VENV)/.installed-dev ## Run ruff, mypy and the import-order check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

studies: $(VENV)/.installed ## Run the studies into results/studies/
	$(BIN)/python -m experiments.studies $(ARGS)

bench: $(VENV)/.installed ## Run the benchmarks into results/bench/ (ARGS="--quick")
	$(BIN)/python -m experiments.bench $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(INSTALL) ".[dev]"
	touch $@
