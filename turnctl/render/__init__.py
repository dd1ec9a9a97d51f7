"""History as text for a terminal."""
