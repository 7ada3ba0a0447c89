"""Many samples from a sheet, here or on Dask."""
