# The first Python that is new enough. Apple's python3 is not.
PYTHON ?= $(or $(shell for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done), \
	$(error turnd needs Python 3.11 or later. Install one (on macOS: brew install python), or set PYTHON))
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# The Node that comes with the tests' VS Code, if that is installed, and else the system's.
NPM := PATH="$(abspath editors/.tools/code/bin):$$PATH" npm --prefix editors/vscode

.PHONY: demo test test-slow test-macos test-reftable test-editors lint vsix live soak bench screenshot

demo: $(VENV)/.product
	"$(BIN)/turnd" demo

test: $(VENV)/.tools
	"$(BIN)/pytest" -q -n 4 -m "not slow and not soak" $(ARGS)

test-slow: $(VENV)/.tools
	"$(BIN)/pytest" -q -n 4 -m slow $(ARGS)

# The tests that depend on git's refs, in its newer format. They are skipped before git 2.47.
test-reftable: $(VENV)/.tools
	"$(BIN)/pytest" -q -n 4 -m "not slow and not soak" --ref-format reftable \
		tests/git tests/attribution tests/recording tests/undo tests/audit

# On Linux, acts like macOS: its watcher, its small socket buffers, and a disk that ignores case.
test-macos: $(VENV)/.tools $(VENV)/fold_case.so
	"$(BIN)/pytest" -q -n 4 -m "not slow and not soak" --simulate watcher --simulate sockets \
		tests/recording tests/attribution tests/undo tests/daemon tests/wrapper
	LD_PRELOAD="$(abspath $(VENV))/fold_case.so" "$(BIN)/pytest" -q -n 4 -m folding
	LD_PRELOAD="$(abspath $(VENV))/fold_case.so" "$(BIN)/pytest" -q -n 4 -m folding --simulate watcher

# Installs real VS Code, Neovim and Helix, and drives them.
test-editors: $(VENV)/.editors
	editors/install-tools.sh
	$(MAKE) vsix
	$(NPM) run --silent lint
	"$(BIN)/pytest" -q -x tests/editors $(ARGS)

vsix: editors/vscode/node_modules/.package-lock.json
	$(NPM) run --silent package

lint: $(VENV)/.tools
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --platform linux
	"$(BIN)/mypy" --platform darwin --cache-dir .mypy_cache/darwin

live: $(VENV)/.tools
	"$(BIN)/python" -m tests.lab live $(ARGS)

soak: $(VENV)/.tools
	$(if $(ARGS),"$(BIN)/python" -m tests.soak $(ARGS),"$(BIN)/pytest" -q -s -m soak --timeout 0)

bench: $(VENV)/.tools
	"$(BIN)/python" -m benchmarks $(ARGS)

screenshot: $(VENV)/.tools
	"$(BIN)/python" -m scripts.screenshot
	SCREENSHOTS="$(abspath build/screenshots)" $(MAKE) test-editors
	cp build/screenshots/dark.png docs/vscode.png

editors/vscode/node_modules/.package-lock.json: editors/vscode/package-lock.json
	$(NPM) ci --no-audit --no-fund

$(VENV)/fold_case.so: tests/macos/fold_case.c | $(VENV)/.product
	$(CC) -shared -fPIC -O1 -o $@ $< -ldl

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.tools: $(VENV)/.product
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

$(VENV)/.editors: $(VENV)/.tools
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable '.[editors]'
	@touch $@
