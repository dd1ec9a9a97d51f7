"""Views of the ledger: weaves, selections, diffs and plans."""
