"""Windows over recordings, tiles over rasters, and the files that hold the results."""
