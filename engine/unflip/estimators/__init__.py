"""The ways to estimate a cell's errors. Nothing outside an estimator asks which one it is."""
