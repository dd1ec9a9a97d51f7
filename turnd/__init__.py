"""Records what terminal coding agents change, turn by turn."""

__version__ = "0.1.0"
