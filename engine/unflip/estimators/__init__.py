"""The ways to estimate a cell's errors. Other code asks only whether one counts failures."""
