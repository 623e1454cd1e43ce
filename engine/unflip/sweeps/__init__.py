"""Monte Carlo sweeps: cells, batches, stopping, rare events and the results file."""
