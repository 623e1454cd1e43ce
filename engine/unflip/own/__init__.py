"""Users' callables, as models and as methods."""
