"""Timed detections in long recordings."""
