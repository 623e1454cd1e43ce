"""Judging a trial, and the intervals of its measures."""
