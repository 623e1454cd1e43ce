"""Blocks + flips, and their scores."""
