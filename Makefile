# Needs Python 3.14 and Rust 1.100. Everything else goes into .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml Cargo.toml Cargo.lock $(shell find rust python -type f ! -name '*.pyc' ! -name '*.so')

# Cargo would take make's job slots for its own.
unexport MAKEFLAGS MFLAGS

.PHONY: demo test test-rust test-python lint

demo: .venv/installed
	$(BIN)/cptm-rs fit data-samples/speeches.csv --perspective party -k 5 -o sample.cptm
	$(BIN)/cptm-rs topics sample.cptm
	$(BIN)/cptm-rs opinions sample.cptm --query hospitals

test: test-python test-rust

test-rust:
	cargo test --locked --workspace --exclude cptm-bindings

test-python: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN))/python cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest cptm_rs._native

# A wheel, not an editable install, so that the tests see what users get.
.venv/installed: $(SOURCES)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet .
	touch $@

.venv/installed-dev: $(SOURCES)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet ".[dev]"
	@# pyLDAvis requires gensim, which has no build for Python 3.14 and which `prepare` never imports.
	$(BIN)/pip install --quiet --no-deps pyldavis
	touch $@ .venv/installed
