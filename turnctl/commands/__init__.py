"""The subcommands of `turnctl`."""
