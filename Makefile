PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint live soak bench screenshot

demo: $(VENV)/.product
	"$(BIN)/turnd" demo

test: $(VENV)/.tools
	"$(BIN)/pytest" -q -n 4

lint: $(VENV)/.tools
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

live: $(VENV)/.tools
	"$(BIN)/python" -m tests.lab live $(ARGS)

soak: $(VENV)/.tools
	"$(BIN)/python" -m tests.soak $(ARGS)

bench: $(VENV)/.tools
	"$(BIN)/python" -m benchmarks $(ARGS)

screenshot: $(VENV)/.tools
	"$(BIN)/python" -m scripts.screenshot

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.tools: $(VENV)/.product
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
