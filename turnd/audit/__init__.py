"""Auditing work: how it was approved, what was overwritten, and who wrote a commit's lines."""
