"""Scoring detections against labels, and reporting the result."""
