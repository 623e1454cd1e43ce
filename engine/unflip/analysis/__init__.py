"""Errors, intervals and theory."""
