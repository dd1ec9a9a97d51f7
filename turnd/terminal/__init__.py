"""Terminals: relaying their bytes, and reading their screens and keys."""
