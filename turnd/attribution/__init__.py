"""Who made each change, and how that is known."""
