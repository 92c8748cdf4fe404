"""Scores by cell, for groups and folds. log.pxd says how a cell is kept."""
