"""Results for people: curves, findings and tables."""
