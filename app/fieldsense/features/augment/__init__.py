"""Altered copies of training signals, and synthetic signals of no label."""
