"""Recordings: their samples, headers and start times."""
