"""Signals to feature rows, one extractor a module."""
