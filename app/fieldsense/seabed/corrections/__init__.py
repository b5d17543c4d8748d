"""From raw side-scan pings to an even image of the seabed, in the five steps of the published method."""
