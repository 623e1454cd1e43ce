"""`likelihood` and `belief`."""
