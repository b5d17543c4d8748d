"""The HTTP service. Routes only translate: decoding, limits and answers live in the packages below."""
