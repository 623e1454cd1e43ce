"""How kernels are compiled, cached and shared among threads, and their random streams."""
