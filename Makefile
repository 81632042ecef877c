# `make demo` and `make test` build .venv from the pinned versions first.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-slow test-cluster bench env

demo: env
	$(BIN)/snakemake --cores all

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: env
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	$(BIN)/lint-imports

test-slow: env
	$(BIN)/pytest -m slow -n 2 --dist loadfile

test-cluster: env
	tests/cluster/with-slurm $(BIN)/pytest -m cluster tests/cluster

# AUDIO=FOLDER names recordings to measure on, in place of synthetic ones; SSVD=FOLDER adds transcription.
bench: env
	$(BIN)/python -m benchmarks $(if $(AUDIO),--audio "$$AUDIO") $(if $(SSVD),--ssvd "$$SSVD")

env: .venv/installed

.venv/installed: pyproject.toml envs/pinned.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint envs/pinned.txt --editable ".[dev,encoders]"
	touch $@
