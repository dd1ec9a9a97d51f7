-- Run by test_terminal_editors.py. A Lua error makes Neovim exit with 1.
local function wait(what, ready) assert(vim.wait(45000, ready, 20), "timed out: " .. what) end
local function drawn(text)
  vim.cmd("redraw!")
  return vim.inspect(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })):find(text, 1, true) ~= nil
end
local function has(text) return vim.fn.search("\\V" .. text, "nw") > 0 end
local function act(title)
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return vim.startswith(action.title, title) end })
end

vim.cmd.edit("cart.py")
wait("a hint", function() return drawn("Pending: turn 1") end)
wait("a lens", function() return drawn("Undo") end)
vim.lsp.inlay_hint.enable(true)
wait("an inlay hint", function() return drawn("LspInlayHint") end)

vim.fn.search("quantity < 1")
vim.lsp.buf.hover()
wait("the prompt in a hover", function()
  local window = vim.b.lsp_floating_preview
  local lines = window and vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false) or {}
  return vim.tbl_contains(lines, "Reject quantities below one")
end)
act("Keep this hunk")
wait("one hint fewer", function() return #vim.diagnostic.get(0) == 1 end)

vim.fn.search("cleared")
act("Undo this hunk")
wait("the undo in the buffer", function() return not has("cleared") and #vim.diagnostic.get(0) == 0 end)
assert(not vim.bo.modified)

vim.fn.append(0, "# é😀 mine")
vim.cmd.write()
wait("the save to be the user's", function()
  return vim.json.decode(vim.fn.system("turnctl blame --json cart.py"))[1].evidence == "editor"
end)
