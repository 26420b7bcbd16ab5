"""Picks the frames that are most worth labelling."""
