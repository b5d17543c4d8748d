"""Training forecasters from plants' tables, and back-testing them."""
