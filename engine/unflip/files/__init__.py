"""Users' relations in, labels out."""
