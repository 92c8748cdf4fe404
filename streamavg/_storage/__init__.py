"""Stored states: the document, its text and files, and migrations from older formats."""
