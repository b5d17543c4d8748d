"""Raw survey lines in Triton's eXtended Triton Format, and their mosaic."""
