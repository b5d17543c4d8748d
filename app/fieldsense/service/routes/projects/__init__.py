"""The routes under /v1/projects."""
