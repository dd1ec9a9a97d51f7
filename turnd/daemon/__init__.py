"""The one process that writes history, and the way to talk to it."""
