#!/usr/bin/env bash
# Installs what `make test-editors` drives, and does nothing for what is already there.
# The editors come from conda-forge and go into editors/.tools. Chromium and tmux come from the system.
set -euo pipefail
tools=$(cd "$(dirname "$0")" && pwd)/.tools

retry() { "$@" || { sleep 5; "$@"; }; }

from_conda() {
  local prefix=$tools/$1
  [ "$(cat "$prefix/.installed" 2>/dev/null)" = "$2" ] && return
  command -v micromamba >/dev/null || { echo "Install micromamba first: it fetches $2." >&2; exit 1; }
  rm -rf "$prefix"
  retry micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$2"
  echo "$2" >"$prefix/.installed"
}

from_system() {
  command -v "$1" >/dev/null && return
  [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || { echo "Install $1 first." >&2; exit 1; }
  retry apt-get update -qq
  DEBIAN_FRONTEND=noninteractive retry apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

from_conda code code-server=4.114.0
from_conda nvim nvim=0.12.2
from_conda helix helix=25.07.1
from_system chromium fonts-dejavu-core
from_system tmux
