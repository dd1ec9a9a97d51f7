-- Copy this file to ~/.config/nvim/plugin/. It needs Neovim 0.12.
vim.lsp.config("turnd", {
  cmd = { "turnctl", "lsp" },
  root_markers = { ".git" },
  -- Agents and undos write to the disk, so load again what has changed there.
  handlers = { ["turnd/changed"] = function() vim.cmd("silent! checktime") end },
  on_attach = function(client, buffer)
    vim.diagnostic.config({ virtual_text = true }, vim.lsp.diagnostic.get_namespace(client.id))
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  end,
})
vim.lsp.enable("turnd")
