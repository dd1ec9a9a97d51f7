"""The subcommands of `turnd`."""
