"""`turnctl lsp`."""

import click

from turnctl.invocation import Invocation, command


@command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Some editors always pass it.
def lsp(invocation: Invocation) -> None:
    """Serve hovers, pending hunks and their actions to an editor.

    This is a language server on stdin and stdout, for the editor to start. In Neovim:

    \b
      vim.lsp.config("turnd", { cmd = { "turnctl", "lsp" } })
      vim.lsp.enable("turnd")
    """
    from turnctl.lsp.server import serve

    serve(invocation.environment)
