"""Running the trials of one batch, and adding them up."""
