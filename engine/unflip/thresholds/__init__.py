"""`threshold`: searches for where an error meets a target."""
