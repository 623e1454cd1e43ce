"""The two storages of a relation, each with its score kernels."""
