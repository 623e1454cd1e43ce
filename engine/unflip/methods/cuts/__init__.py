"""The cut rules, `bernstein` and `thesis`."""
