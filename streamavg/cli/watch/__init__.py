"""`watch`. `feed` gives lines, `counter` counts them in the `tally`, and `follow` is the loop."""
