# `make demo` and `make test` build .venv from the pinned versions first.
PYTHON ?= python3
BIN := .venv/bin
BY_FILE := --dist loadfile --no-loadscope-reorder # tests/conftest.py orders the files
WORKERS ?= 3 # for two cores, since a test often waits for the disk
APT_INSTALL := DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends --no-upgrade --no-remove \
    -o DPkg::Lock::Timeout=300

.PHONY: demo test lint test-quick test-slow test-cluster bench bench-gpu env browser latex

demo: env
	$(BIN)/snakemake --cores all

test: env
	$(MAKE) --no-print-directory --jobs 2 --keep-going lint test-quick

test-quick: env
	$(BIN)/pytest -n $(WORKERS) $(BY_FILE)

lint: env
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	$(BIN)/lint-imports

test-slow: env
	$(BIN)/pytest -m slow -n $(WORKERS) $(BY_FILE) --durations 10

test-cluster: env
	tests/cluster/with-slurm $(BIN)/pytest -m cluster tests/cluster

# The pages' tests need two browsers, and axe-core to check accessibility. Unless they are there, this needs root.
browser:
	command -v chromedriver >/dev/null || { apt-get -qq update && $(APT_INSTALL) chromium chromium-driver >/dev/null; }
	command -v firefox >/dev/null || { apt-get -qq update && $(APT_INSTALL) firefox-esr >/dev/null; }
	command -v npm >/dev/null || { apt-get -qq update && $(APT_INSTALL) npm >/dev/null; }
	test -d .venv/node_modules/axe-core || npm install --silent --no-save --no-package-lock --prefix .venv axe-core@4.14.1

# The tables' tests need pdflatex with booktabs. It follows the browser, since two apt-gets cannot work at once.
latex: | $(filter browser,$(MAKECMDGOALS))
	kpsewhich booktabs.sty >/dev/null 2>&1 || { apt-get -qq update && $(APT_INSTALL) texlive-latex-recommended >/dev/null; }

# AUDIO=FOLDER names recordings to measure on, in place of synthetic ones; SSVD=FOLDER adds transcription,
# and MIDI=FOLDER the indexing of MIDI files and a hum among them.
# KEEP=FOLDER keeps the large libraries for the next run.
bench: env
	$(BIN)/python -m benchmarks $(if $(AUDIO),--audio "$$AUDIO") $(if $(MIDI),--midi "$$MIDI") \
	    $(if $(SSVD),--ssvd "$$SSVD") $(if $(KEEP),--keep "$$KEEP")

# For a bare GPU node: it builds nothing, and PYTHON needs only torch, numpy and h5py.
bench-gpu:
	$(PYTHON) -m benchmarks --gpu

env: .venv/installed

# pip would compile on one core. compileall uses all, and fails on the odd file that is meant for a newer Python.
# librosa's loops are compiled by one process: two at once can leave numba a cache that crashes whoever loads it.
.venv/installed: pyproject.toml envs/pinned.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile --constraint envs/pinned.txt --editable ".[dev,encoders,lyrics,speech]"
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/site-packages/(.*/tests|transformers/models|torch/testing)/' .venv/lib || true
	$(BIN)/python -c "import librosa.core.pitch, librosa.core.audio, librosa.core.constantq, librosa.util.utils"
	touch $@
