"""`turnctl lsp`: a language server that brings review into any editor."""
