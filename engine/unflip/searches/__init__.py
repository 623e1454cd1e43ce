"""Finding the p, n or t at which an error meets a target."""
