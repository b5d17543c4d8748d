"""Side-scan sonar: raw pings, their corrections, seabed maps and labelled surveys."""
