"""`watch`: `follow` reads JSON Lines, `counter` counts them in a `tally`, and `screen` shows it."""
