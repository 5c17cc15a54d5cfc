"""Execution of a plan in the calling thread, in worker processes or on a Dask cluster."""
