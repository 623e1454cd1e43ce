"""A relation, and one interface to its two storages."""
