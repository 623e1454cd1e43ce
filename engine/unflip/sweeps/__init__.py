"""Monte Carlo sweeps: cells, batches, stopping and the results file."""
