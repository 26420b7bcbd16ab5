"""One camera's way from a frame to its observation."""
