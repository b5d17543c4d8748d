"""Training and testing classifiers. Serving never imports this package."""
