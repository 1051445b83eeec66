-- Opens the file given on the command line, applies the first fix of its first problem, and saves.
local function wait_for(condition)
  assert(vim.wait(60000, condition, 10), "timed out")
end

local function main()
  local client = vim.lsp.start_client({ cmd = { vim.env.PYTHON, "-m", "gbnf_lab", "lsp" } })
  vim.lsp.buf_attach_client(0, client)
  wait_for(function() return #vim.diagnostic.get(0) > 0 end)
  local problem = vim.diagnostic.get(0)[1]
  local line = vim.api.nvim_buf_get_lines(0, problem.lnum, problem.lnum + 1, true)[1]
  io.stdout:write(problem.code .. " " .. line:sub(problem.col + 1, problem.end_col))

  vim.api.nvim_win_set_cursor(0, { problem.lnum + 1, problem.col })
  vim.ui.select = function(items, _, choose) choose(items[1]) end
  vim.lsp.buf.code_action()
  wait_for(function() return vim.bo.modified and #vim.diagnostic.get(0) == 0 end)
  vim.cmd("silent write")
end

local ok, failure = pcall(main)
io.stderr:write(failure or "")
vim.cmd(ok and "qall!" or "cquit")
