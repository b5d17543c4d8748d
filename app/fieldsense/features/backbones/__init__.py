"""Pretrained encoders: their downloads and their runtimes."""
