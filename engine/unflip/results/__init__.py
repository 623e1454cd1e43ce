"""Cells, their rows, and the files that hold results and records."""
