"""One label for an input, with a calibrated confidence or a refusal."""
