"""Planning a sweep, and running it on threads, processes or a cluster."""
