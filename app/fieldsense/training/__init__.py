"""Data sets, splits, tuning and evaluation. Serving never imports this package."""
