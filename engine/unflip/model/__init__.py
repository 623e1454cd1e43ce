"""Parameters, random streams, partitions and noise."""
