"""Rare errors, by subset simulation."""
