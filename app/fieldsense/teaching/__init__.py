"""Teach a model from few examples: search by example, a review queue, and additions to a model."""
