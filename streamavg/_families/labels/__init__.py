"""The family behind `Accumulator`: confusion counts, and the metrics of hard labels."""
