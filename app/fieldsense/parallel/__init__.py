"""Run one function over many inputs: on threads, in processes or on a Dask cluster."""

from fieldsense.parallel.pool import Pool, map_ahead

__all__ = ["Pool", "map_ahead"]
