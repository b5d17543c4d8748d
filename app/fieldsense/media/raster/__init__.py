"""Large images that are read a window at a time, and their place on the Earth."""
