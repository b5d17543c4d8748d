"""Forecasts of a treatment plant's effluent."""
