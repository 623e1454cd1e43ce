"""Packed bits, and their two ways to score."""
