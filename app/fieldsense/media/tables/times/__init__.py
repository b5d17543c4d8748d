"""The dates and times of a table."""
