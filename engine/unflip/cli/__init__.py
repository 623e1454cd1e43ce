"""Thin commands over the public API."""

import gc

gc.set_threshold(100_000)  # imports make many objects and no garbage: a fifth of start-up
