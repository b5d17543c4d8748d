"""The alternatives, as their own docs would have them written. None of these imports fieldsense."""
