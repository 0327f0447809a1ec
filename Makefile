# Everything here runs in its own virtual environment, which is made on first use.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: run test lint docs check experiment bench bench-all

run: $(VENV)/with-mlc
	$(BIN)/mlc run -t Digits.arff -x 5 -R -W br
	$(BIN)/mlc run -t Digits.arff -x 5 -R -W ecc
	$(BIN)/mlc run -t Digits.arff -x 5 -R -W lp
	$(BIN)/mlc run -t Digits.arff -x 5 -R -W mlknn

test: $(VENV)/with-test
	$(BIN)/python -m pytest -n auto

lint: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/with-mlc
	$(BIN)/python docs/generate.py

check: $(VENV)/with-mlc
	$(BIN)/mlc check configs/check.toml --baseline configs/check-baseline.json

experiment: $(VENV)/with-plot
	$(BIN)/mlc experiment configs/quick.toml --store quick.sqlite
	$(BIN)/mlc compare quick.sqlite
	$(BIN)/mlc report quick.sqlite -o quick.html

bench: $(VENV)/with-test
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.growth

bench-all: bench
	$(BIN)/python -m benchmarks.methods
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.experiments
	$(BIN)/python -m benchmarks.auto

$(VENV)/with-mlc: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
