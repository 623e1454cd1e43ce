"""What is known without trials: the proved bound, the genie, and the limits of recovery."""
