"""Parameters as fields, and their values as users write them: formulas, ranges and lists."""
