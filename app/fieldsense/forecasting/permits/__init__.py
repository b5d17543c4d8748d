"""The chance of breaking a permit, and how such chances fared."""
