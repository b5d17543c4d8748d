"""A plant's readings made ready for forecasting: its targets, their faults, and what is alarming."""
