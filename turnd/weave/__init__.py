"""Which line is which, and what follows. Nothing here does I/O. docs/architecture.md has the theory."""
