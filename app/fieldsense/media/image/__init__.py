"""Photos and sonar tiles as upright pixels."""
