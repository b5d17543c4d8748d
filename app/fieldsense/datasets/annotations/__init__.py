"""Training sets from recordings with Raven tables or Audacity labels."""
