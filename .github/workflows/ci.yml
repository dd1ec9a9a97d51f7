name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.x"] # The oldest that turnd supports, and the newest.
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the programs that some tests need
        if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq tmux zsh fish
      - name: Install the programs that some tests need
        if: runner.os == 'macOS'
        run: brew install tmux fish jj
      - run: make lint
      - run: make test
      - run: make test-slow
        if: ${{ !cancelled() }}
      - run: make test-reftable
        if: ${{ !cancelled() }}
      - run: make test-macos
        if: ${{ !cancelled() && runner.os == 'Linux' }}

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Build the wheel, and run the demo from it
        run: |
          python -m pip wheel --no-deps --wheel-dir dist .
          python -m venv "$RUNNER_TEMP/installed"
          "$RUNNER_TEMP/installed/bin/pip" install dist/turnd-*.whl
          "$RUNNER_TEMP/installed/bin/turnd" demo
      - run: make vsix
      - run: npm --prefix editors/vscode run lint
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          if-no-files-found: error
          path: |
            dist/turnd-*.whl
            **/turnd-*.vsix
