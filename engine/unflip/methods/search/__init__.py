"""Local search over partitions, and `editing`."""
