"""The planted partition model: its parameters, and drawing it straight into either storage."""
