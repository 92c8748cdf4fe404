"""Text and tables for terminals and notebooks."""
