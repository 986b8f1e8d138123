PYTHON ?= python3
BIN := .venv/bin
PACKAGES := analysis cli dashboard model store stream

.PHONY: demo test lint bench chaos

demo: .venv/has-core
	$(BIN)/moodwire demo

test: .venv/has-test
	$(BIN)/pytest

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

# The checkers need the folders under their installed name, moodwire.
lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	mkdir -p build/tree/moodwire
	for package in $(PACKAGES); do ln -sfn ../../../$$package build/tree/moodwire/$$package; done
	MYPYPATH=build/tree $(BIN)/mypy -p moodwire

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e '.$(if $(filter core,$*),,[$*])'
	touch $@
