"""Speed beside the alternatives, and how it grows with the input. docs/performance.md has the method."""
