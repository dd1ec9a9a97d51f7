"""Comparing texts: line edits, and differences of layout alone."""
