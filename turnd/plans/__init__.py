"""What an undo, redo, restore, discard, stage or commit would write. Nothing here writes it."""
