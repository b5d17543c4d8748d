"""The cross-plant model, and its adaptation to one plant's history."""
