"""The Zarr stores."""
