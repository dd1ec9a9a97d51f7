"""The work tree: where it is, which files belong to it, and how they change."""
