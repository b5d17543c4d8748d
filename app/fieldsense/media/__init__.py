"""Bytes to audio, pictures and tables, within the size limits."""
