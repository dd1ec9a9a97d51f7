"""Claude Code's own transcripts, read as a history."""
