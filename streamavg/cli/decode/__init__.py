"""Cells as the values that the library counts."""
