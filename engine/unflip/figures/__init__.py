"""Figures. Only this package imports matplotlib."""
