"""The family of scores: each class's positives and negatives, counted in bins of score."""
