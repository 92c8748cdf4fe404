"""Users' arguments, checked, and their containers as arrays that the compiled core can read."""
