"""Agents' hooks: setting them up, carrying their payloads to the daemon, and reading them."""
