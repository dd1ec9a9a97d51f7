"""The identity of lines across versions, and which work depends on which.

Nothing here does I/O. docs/architecture.md has the theory.
"""
