"""One workspace's history on disk."""
