"""Train, evaluate and compare, for any kind of job. Serving never imports this package."""
