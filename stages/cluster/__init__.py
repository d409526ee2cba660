"""Running DVC experiments on the workers of a Dask cluster. Not a DVC stage."""

from importlib.util import find_spec

if not find_spec("distributed"):
    raise SystemExit("error: this needs Dask: run `make env`, or pip install '.[cluster]'")
