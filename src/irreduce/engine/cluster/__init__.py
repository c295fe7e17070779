"""Calls on a Dask cluster, for `--scheduler`."""
