"""Rare failures, measured by subset simulation."""
