"""Ways to recover classes from a relation."""
