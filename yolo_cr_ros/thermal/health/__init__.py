"""Tells a camera that sees little or nothing from a road with nothing on it."""
