"""Counting on Dask, Spark and torch.distributed. Importing one engine imports no other."""
