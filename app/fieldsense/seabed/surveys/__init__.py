"""Training sets from survey images with masks or polygons."""
