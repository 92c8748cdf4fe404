"""The family that counts two models on the same samples, and says which is better."""
