"""Features of a series of readings."""
