"""Finding turns in a terminal's streams. Nothing here does I/O or reads a clock."""
