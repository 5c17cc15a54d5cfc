"""Executors on a Dask cluster: `connection` runs in the client, and `tasks` in the workers."""
