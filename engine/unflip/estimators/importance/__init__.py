"""Rare errors, by importance sampling."""
