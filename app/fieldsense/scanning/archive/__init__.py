"""Scan folders and lists of files: in parallel, past bad files, and resuming after a kill."""
