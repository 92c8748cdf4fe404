"""A finished state as tables, files, warnings and an exit status."""
