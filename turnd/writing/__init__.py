"""Everything that changes the user's files or repository."""
