"""Running DVC experiments on the workers of a Dask cluster. Not a DVC stage."""
