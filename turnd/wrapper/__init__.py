"""Watching a running agent's terminal, and telling the daemon of its turns."""
