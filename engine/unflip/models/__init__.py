"""Families of instances."""
