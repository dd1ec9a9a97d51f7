"""The review screen. It draws what `turnd.api` returns, and asks the same questions as the commands."""
