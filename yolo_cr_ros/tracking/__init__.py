"""What planners need beyond boxes: identity over time, and position on the ground."""
