"""Train and serve models for field recordings, sonar, photos and plant readings."""
