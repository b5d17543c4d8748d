"""Labelled files: folders, manifests and annotated recordings."""
