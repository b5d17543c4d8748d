"""Forecasting methods compared on the same readings."""
