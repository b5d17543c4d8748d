"""Triton's eXtended Triton Format, in which sonars record their pings."""
