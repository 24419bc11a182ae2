"""The device, the Dask cluster, threads, memory, messages and errors."""
