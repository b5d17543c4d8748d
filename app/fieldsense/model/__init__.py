"""A trained model, its card and its file."""
