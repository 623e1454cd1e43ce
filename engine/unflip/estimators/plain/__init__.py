"""Plain trials."""
