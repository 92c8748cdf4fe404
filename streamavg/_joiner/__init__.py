"""Pairs predictions with truths that come later."""
