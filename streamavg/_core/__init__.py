"""Compiled modules, and the `.pxi` files that they and `_core.pyx` include."""
