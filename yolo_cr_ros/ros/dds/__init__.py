"""Workarounds for the transport's loss of large frames."""
