"""A user's files, labels and model versions, kept in one folder."""
