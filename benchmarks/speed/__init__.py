"""Speed beside the alternatives, and from small inputs to large. See docs/measurements/speed.md."""
