"""Reading a history: selections, their diffs, blame, the log, and what is pending. Nothing here writes."""
